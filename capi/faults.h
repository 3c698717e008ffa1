/* Go turns a fault into a panic through its signal handlers. A host may replace those after the library has loaded,
 * as Ray does. */

__attribute__((visibility("hidden"))) void lancecompact_note_fault_handlers(void);

/* Puts a handler before any such one, which gives Go the faults in this library and the host all others. */
__attribute__((visibility("hidden"))) void lancecompact_keep_fault_handlers(void);
