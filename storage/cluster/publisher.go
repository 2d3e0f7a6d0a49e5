package cluster

import (
	"context"
	_ "embed"
	"strconv"

	"github.com/redis/rueidis"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/storage/redis"
)

//go:embed publish.lua
var publishScript string

// publisher keeps a whole policy in Redis, and the edits that have been made since. An edit never waits for a
// whole policy, which may take long to upload.
type publisher struct {
	address  redis.Address
	policies *policy.Store
	claim    string
	runName  string
	link     *redis.Link
	script   *rueidis.Lua
	wake     chan struct{}
	log      editLog

	whole     Version            // the last whole policy that this run published
	lastEdit  uint64             // that Redis has
	uploading chan uploadedWhole // nil unless an upload is under way
}

type uploadedWhole struct {
	version Version
	chunks  int
	err     error
}

func newPublisher(address redis.Address, policies *policy.Store, claim, run string) *publisher {
	p := &publisher{
		address: address, policies: policies, claim: claim, runName: run,
		link: redis.NewLink(address), script: rueidis.NewLuaScript(publishScript), wake: make(chan struct{}, 1),
	}
	policies.WatchEdits(func(next *policy.Policy, delta *policy.Delta) {
		p.log.add(next, delta)
		p.wakeUp()
	})
	return p
}

func (p *publisher) wakeUp() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// run publishes until ctx ends, and then whatever was edited just before that.
func (p *publisher) run(ctx context.Context, report func(error)) {
	defer p.link.Close()
	uploads, stopUploads := context.WithCancel(context.WithoutCancel(ctx))
	defer stopUploads()
	var err error
	redis.Repeat(ctx, redis.SyncPeriod, p.wake, func(context.Context) error {
		err = p.publish(uploads)
		return err
	}, report)
	if err == nil {
		last, cancel := context.WithTimeout(uploads, handOverTime)
		defer cancel()
		context.AfterFunc(last, stopUploads)
		_ = p.publishAll(last) // what is left is published at the next start
	}
}

// publishAll returns once Redis has the current policy.
func (p *publisher) publishAll(ctx context.Context) error {
	for {
		if err := p.publish(ctx); err != nil || p.uploading == nil {
			return err
		}
		select {
		case <-p.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// publish sends the edits that Redis lacks, and starts or finishes the upload of a whole policy if one is needed.
func (p *publisher) publish(ctx context.Context) error {
	p.log.encodeAdded()
	var uploaded uploadedWhole
	select {
	case uploaded = <-p.uploading:
		p.uploading = nil
	default:
	}
	for {
		published, leading, err := p.exchange(ctx, uploaded)
		if err != nil || !leading {
			return err
		}
		if uploaded.err != nil {
			return uploaded.err
		}
		if uploaded = (uploadedWhole{}); len(p.log.after(p.lastEdit)) > 0 {
			continue
		}
		if p.uploading == nil && (published == "" || published != p.whole || p.whole.revision() < p.log.missing) {
			p.startUpload(ctx)
		}
		return nil
	}
}

// exchange runs publish.lua, and gives the version of the whole policy that Redis has.
func (p *publisher) exchange(ctx context.Context, uploaded uploadedWhole) (published Version, leading bool, _ error) {
	whole := p.whole
	if uploaded.version != "" {
		whole = uploaded.version
	}
	args := []string{
		p.claim, p.runName, redis.Milliseconds(redis.ControlLifetime), decimal(p.log.oldest()),
		string(uploaded.version), strconv.Itoa(uploaded.chunks), decimal(p.lastEdit),
	}
	for _, e := range p.log.after(p.lastEdit) {
		args = append(args, decimal(e.revision), rueidis.BinaryString(e.encoded))
	}
	err := p.link.Use(ctx, func(ctx context.Context, client rueidis.Client) error {
		var replaced string
		if uploaded.version != "" {
			replaced, _ = client.Do(ctx, client.B().Hget().Key(headKey).Field("version").Build()).ToString() // there may be none
		}
		answer, err := p.script.Exec(ctx, client, []string{headKey, leaseKey, editsKey, wholeKey(whole)}, args).AsStrSlice()
		if leading = len(answer) == 2; !leading {
			return err
		}
		published, p.whole = Version(answer[0]), whole
		if p.lastEdit, err = strconv.ParseUint(answer[1], 10, 64); err == nil && published == whole && replaced != "" && replaced != string(whole) {
			err = client.Do(ctx, client.B().Pexpire().Key(wholeKey(Version(replaced))).Milliseconds(unusedWholeLife.Milliseconds()).Build()).Error()
		}
		return err
	})
	return published, leading, err
}

func (p *publisher) startUpload(ctx context.Context) {
	done := make(chan uploadedWhole, 1)
	p.uploading = done
	go func() {
		link, current := redis.NewLink(p.address), p.policies.Current()
		defer link.Close()
		version := versionOf(p.runName, current.Revision())
		if chunks, err := uploadWhole(ctx, link, version, current); err != nil {
			done <- uploadedWhole{err: err}
		} else {
			done <- uploadedWhole{version: version, chunks: chunks}
		}
		p.wakeUp()
	}()
}

func decimal(n uint64) string { return strconv.FormatUint(n, 10) }
