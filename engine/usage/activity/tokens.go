package activity

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/engine/usage"
	"github.com/limiterd/limiterd/engine/usage/internal/codec"
	"github.com/limiterd/limiterd/engine/usage/record"
	"github.com/limiterd/limiterd/engine/usage/tables"
)

// Each token's use dirties a page of its own. So when a batch has more than manyTokens of them, a use is stored
// only if the stored one is more than an hour old.
const manyTokens = 500

func storedTokenUse(tx *tables.Tx, token string) (int64, error) {
	data, err := tx.Get(tokenUsesTable, []byte(token))
	if data == nil {
		return 0, err
	}
	r := codec.Reader{Data: data}
	at := r.Int()
	return at, r.Err
}

func addTokenUses(tx *tables.Tx, uses []usage.TokenUse) error {
	var slack int64
	if len(uses) > manyTokens {
		slack = usage.HourSeconds
	}
	for _, use := range slices.SortedFunc(slices.Values(uses), func(a, b usage.TokenUse) int { return strings.Compare(a.Token, b.Token) }) {
		stored, err := storedTokenUse(tx, use.Token)
		if err == nil && use.At > stored+slack {
			err = tx.Put(tokenUsesTable, []byte(use.Token), codec.AppendInts(nil, use.At))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// LastUsed returns when a token last identified a request, or nil if it never did.
func (l *Log) LastUsed(token *policy.Token) (*time.Time, error) {
	var at int64
	err := l.db.ViewLive(func(tx *tables.Tx, unstored *record.Unstored) error {
		stored, err := storedTokenUse(tx, token.ID)
		at = max(stored, unstored.TokenUse(token.Owner(), token.ID))
		return err
	})
	// A use from before the token was created is that of a revoked one with the same id.
	if err != nil || at == 0 || token.Created != nil && at < token.Created.Unix() {
		return nil, err
	}
	return new(time.Unix(at, 0).UTC()), nil
}

// sweepTokens deletes the uses of revoked tokens, once a day.
func (l *Log) sweepTokens(ctx context.Context, today usage.Day) error {
	if l.tokensSwept.Load() == int64(today) {
		return nil
	}
	var revoked []string
	err := l.db.View(func(tx *tables.Tx) error {
		p := l.policy()
		return tx.Scan(tokenUsesTable, nil, false, func(key, _ []byte) bool {
			if _, exists := p.Token(string(key)); !exists {
				revoked = append(revoked, string(key))
			}
			return ctx.Err() == nil
		})
	})
	for some := range slices.Chunk(revoked, 1000) {
		err = cmp.Or(err, l.db.Update(func(tx *tables.Tx) (err error) {
			for _, token := range some {
				err = cmp.Or(err, tx.Delete(tokenUsesTable, []byte(token)))
			}
			return err
		}))
	}
	if err == nil {
		l.tokensSwept.Store(int64(today))
	}
	return err
}
