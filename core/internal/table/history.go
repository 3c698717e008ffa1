package table

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/lancecompact/lancecompact/core/internal/errs"
	"github.com/lancecompact/lancecompact/core/internal/pb"
	"github.com/lancecompact/lancecompact/core/internal/work"
)

// Visitor is shown the transaction that made a version.
type Visitor func(version uint64, transaction *pb.Transaction) error

// History visits the transactions after a version, oldest first. It is not complete if a cleanup removed some.
func (t *Table) History(ctx context.Context, after uint64, visit Visitor) (complete bool, err error) {
	listed, err := t.list(ctx, after)
	if err != nil {
		return false, err
	}
	return t.history(ctx, listed, after, visit)
}

func (t *Table) history(ctx context.Context, listed listing, after uint64, visit Visitor) (complete bool, err error) {
	versions := slices.DeleteFunc(slices.Clone(listed.versions), func(version uint64) bool { return version <= after })
	slices.Sort(versions)
	seen := after
	for batch := range slices.Chunk(versions, historyReads) {
		transactions := make([]*pb.Transaction, len(batch))
		err := work.InParallel(ctx, len(batch), historyReads, func(ctx context.Context, i int) (err error) {
			transactions[i], err = t.transactionOf(ctx, listed.naming, batch[i])
			return err
		})
		if err != nil {
			return false, err
		}
		for i, transaction := range transactions {
			if transaction == nil {
				continue
			}
			if err := visit(batch[i], transaction); err != nil {
				return false, err
			}
			seen++
		}
	}
	return seen == listed.latest, nil
}

// historyReads is how many manifests are read at once. One by one, a commit could fall ever further behind busy writers.
const historyReads = 8

// transactionOf returns nil for a transaction that was cleaned up, or never stored.
func (t *Table) transactionOf(ctx context.Context, scheme naming, version uint64) (*pb.Transaction, error) {
	path, err := t.manifestPath(ctx, scheme, version)
	if err != nil {
		return nil, err
	}
	transaction, err := t.readTransaction(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("cannot read the transaction of version %d: %w", version, err)
	}
	return transaction, nil
}

func (t *Table) readTransaction(ctx context.Context, manifestPath string) (*pb.Transaction, error) {
	data, err := t.Store.ReadAll(ctx, manifestPath)
	if err != nil {
		return nil, err
	}
	head, transaction := new(pb.ManifestHead), new(pb.Transaction)
	if err := decodeLastSection(data, skipUnknown, head); err != nil {
		return nil, err
	}
	if offset := cmp.Or(head.TransactionOffset, head.OldTransactionOffset); offset != nil {
		return transaction, decodeSection(data, *offset, proto.UnmarshalOptions{}, transaction)
	}
	if head.TransactionFile == "" {
		return nil, fs.ErrNotExist
	}
	path := TransactionsFolder + "/" + head.TransactionFile
	if data, err = t.Store.ReadAll(ctx, path); err != nil {
		return nil, err
	}
	if err := proto.Unmarshal(data, transaction); err != nil {
		return nil, errs.New(errs.Corrupt, "%s is corrupt: %w", t.Store.Location(path), err)
	}
	return transaction, nil
}
