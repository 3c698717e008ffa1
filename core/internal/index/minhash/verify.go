package minhash

import (
	"context"
	"slices"

	"github.com/lancecompact/lancecompact/core/internal/budget"
	"github.com/lancecompact/lancecompact/core/internal/file/buf"
	"github.com/lancecompact/lancecompact/core/internal/index/indexfile"
	"github.com/lancecompact/lancecompact/core/internal/index/rowrefs"
	"github.com/lancecompact/lancecompact/core/internal/index/segment"
)

func listRows(ctx context.Context, b *budget.Budget, s *segment.Segment, visit segment.VisitRows) error {
	signatures, err := openSignatures(ctx, s)
	if err != nil {
		return err
	}
	defer signatures.Close()
	return rowrefs.ListColumn(ctx, b, signatures, signatures.Leaves[0], visit)
}

func verify(ctx context.Context, b *budget.Budget, s *segment.Segment) error {
	signatures, err := openSignatures(ctx, s)
	if err != nil {
		return err
	}
	defer signatures.Close()
	if err := signatures.CheckPages(ctx, b, signatures.Leaves[1]); err != nil {
		return err
	}
	bands, err := bandsFile.Open(ctx, s.Folder)
	if err != nil {
		return err
	}
	defer bands.Close()
	return verifyBands(ctx, b, bands, signatures.Rows)
}

func verifyBands(ctx context.Context, b *budget.Budget, bands *indexfile.File, documents int) error {
	if err := checkDocumentCount(bands, documents); err != nil {
		return err
	}
	if _, _, err := readPageTable(bands); err != nil {
		return err
	}
	if err := bands.ScanFixed(ctx, b, bands.Leaves[0], func([]byte) error { return nil }); err != nil {
		return err
	}
	return bands.ScanFixed(ctx, b, bands.Leaves[1], func(numbers []byte) error {
		if int(slices.Max(buf.View[uint32](numbers))) >= documents {
			return corrupt(bands, unknownDocument)
		}
		return nil
	})
}
