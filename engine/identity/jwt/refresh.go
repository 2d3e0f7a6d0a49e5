package jwt

import (
	"context"
	"time"
)

const (
	refreshEvery = 5 * time.Minute
	// refreshGap keeps forged kids and outages from hammering the issuer.
	refreshGap = 5 * time.Second
)

// Refresh reads the keys. If it fails, the ones it had stay in use.
func (v *Verifier) Refresh(ctx context.Context) error {
	keys, err := v.config.Keys.load(ctx)
	if err != nil {
		return err
	}
	if !v.ring.Load().holds(keys) {
		v.ring.Store(newKeyring(keys))
		v.config.Log.Info().Int("keys", len(keys)).Msg("JWT keys loaded")
	}
	return nil
}

// Run keeps the keys fresh until ctx ends: every five minutes, and sooner when
// there are none, the last try failed, or a token may be signed with a new key.
func (v *Verifier) Run(ctx context.Context) error {
	failing := false
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(refreshGap):
		}
		if !failing && len(v.ring.Load().keys) > 0 {
			select {
			case <-ctx.Done():
				return nil
			case <-v.unknownKey:
			case <-time.After(refreshEvery - refreshGap):
			}
		}
		err := v.Refresh(ctx)
		switch {
		case err != nil && !failing && ctx.Err() == nil:
			v.config.Log.Warn().Err(err).Msg("cannot refresh the JWT keys: keeping those last read, and trying again")
		case err == nil && failing:
			v.config.Log.Info().Msg("the JWT keys can be read again")
		}
		failing = err != nil
	}
}
