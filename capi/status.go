package main

// #include "exports.h"
import "C"

import "github.com/lancecompact/lancecompact/core"

// A status is its kind's number. This compiles only while they agree.
var _ = [1]struct{}{}[(C.LANCECOMPACT_IO^core.KindIO)|
	(C.LANCECOMPACT_INVALID^core.KindInvalid)|
	(C.LANCECOMPACT_NOT_FOUND^core.KindNotFound)|
	(C.LANCECOMPACT_REFUSED^core.KindRefused)|
	(C.LANCECOMPACT_UNSUPPORTED^core.KindUnsupported)|
	(C.LANCECOMPACT_CORRUPT^core.KindCorrupt)|
	(C.LANCECOMPACT_CONFLICT^core.KindConflict)|
	(C.LANCECOMPACT_CANCELLED^core.KindCancelled)|
	(C.LANCECOMPACT_INTERNAL^core.KindInternal)|
	(C.LANCECOMPACT_NO_COLUMN^core.KindNoColumn)|
	(C.LANCECOMPACT_COLUMN_TYPE^core.KindColumnType)|
	(C.LANCECOMPACT_INDEX_TYPE^core.KindIndexType)|
	(C.LANCECOMPACT_NO_INDEX^core.KindNoIndex)|
	(C.LANCECOMPACT_EXISTS^core.KindExists)|
	(C.LANCECOMPACT_DECLARED^core.KindDeclared)]
