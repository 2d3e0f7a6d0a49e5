package cluster

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/gob"
	"slices"
	"time"

	"github.com/redis/rueidis"

	"github.com/limiterd/limiterd/storage/redis"
)

// A follower has one upload of usage in Redis at a time, so a primary that is away fills disks, not Redis. The
// primary commits the upload's batches and leaves a receipt, and only then does the follower drop them. Whatever
// is lost on the way is sent again, and the primary takes a batch that it has seen as done.
const (
	uploadBatches = 200
	uploadBytes   = 1 << 20
	receiptLife   = 10 * time.Minute
	// handOverTime is how long a stopping node waits for the others to be given what it has.
	handOverTime = 5 * time.Second
)

// uploadsKey is a hash of uploads by node. No other installation's primary looks at it.
func uploadsKey(installation string) string { return redis.ControlPrefix + "usage:" + installation }

func receiptKey(upload string) string { return redis.ControlPrefix + "receipt:" + upload }

// upload is the same in every format. Its batches say their own.
type upload struct {
	ID      string
	Batches [][]byte
}

// Spool is a follower's batches on disk, numbered without gaps in the order of their making.
type Spool interface {
	// Oldest gives the first batches, up to a count and about a size, and the number of the last of them.
	Oldest(count, size int) (batches [][]byte, last uint64, err error)
	// Drop removes the batches up to and with that number.
	Drop(last uint64) error
}

// UploadConfig is what a follower needs to deliver its usage.
type UploadConfig struct {
	Node  string
	Spool Spool
	// BatchFormat is the format of a batch of usage. One that is newer than the primary waits for its upgrade.
	BatchFormat func(batch []byte) int
}

// uploader carries one follower's spool to the primary.
type uploader struct {
	UploadConfig
	sent string // the id of the upload that awaits its receipt
	last uint64
}

// Upload sends the spool's batches until ctx ends, and for a little longer if the primary is there to take them.
func (f *Follower) Upload(ctx context.Context, config UploadConfig, report func(error)) {
	u, link := uploader{UploadConfig: config}, redis.NewLink(f.config.Address)
	defer link.Close()
	var err error
	redis.Repeat(ctx, redis.SyncPeriod, nil, func(ctx context.Context) error {
		err = link.Use(context.WithoutCancel(ctx), func(ctx context.Context, client rueidis.Client) error {
			return u.send(ctx, client, *f.inForce.Load())
		})
		return err
	}, report)
	if err == nil {
		_ = link.UseFor(context.Background(), handOverTime, func(ctx context.Context, client rueidis.Client) error {
			return u.handOver(ctx, client, *f.inForce.Load())
		}) // what is left stays in the spool
	}
}

func (u *uploader) handOver(ctx context.Context, client rueidis.Client, primary PublishedPolicy) error {
	for ; ; time.Sleep(redis.SyncPeriod / 4) {
		if err := u.send(ctx, client, primary); err != nil || u.sent == "" {
			return err
		}
		if err := client.Do(ctx, client.B().Get().Key(leaseKey).Build()).Error(); err != nil {
			return err
		}
	}
}

// send drops the batches of an upload that has its receipt, and then starts the next.
func (u *uploader) send(ctx context.Context, client rueidis.Client, primary PublishedPolicy) error {
	key := uploadsKey(primary.Installation)
	if u.sent != "" {
		// In this order, since the primary writes the receipt before it removes the upload.
		results, err := redis.DoAll(ctx, client, client.B().Hexists().Key(key).Field(u.Node).Build(), client.B().Exists().Key(receiptKey(u.sent)).Build())
		if err != nil {
			return err
		}
		if received, _ := results[1].AsBool(); received {
			if err := u.Spool.Drop(u.last); err != nil {
				return err
			}
		} else if waiting, _ := results[0].AsBool(); waiting {
			return nil
		}
		u.sent = ""
	}
	batches, last, err := u.readableBatches(primary.Version.format())
	if err != nil || len(batches) == 0 || primary.Installation == "" {
		return err
	}
	next := upload{ID: rand.Text(), Batches: batches}
	var encoded bytes.Buffer
	if err := gob.NewEncoder(&encoded).Encode(next); err != nil {
		return err
	}
	if err := client.Do(ctx, redis.WriteEvenIfFull(client, redis.ControlLifetime, "HSET", key, u.Node, rueidis.BinaryString(encoded.Bytes()))).Error(); err != nil {
		return err
	}
	u.sent, u.last = next.ID, last
	return nil
}

// readableBatches gives the oldest batches, up to the first that a primary of that format cannot read.
func (u *uploader) readableBatches(format int) (batches [][]byte, last uint64, err error) {
	batches, last, err = u.Spool.Oldest(uploadBatches, uploadBytes)
	held := slices.IndexFunc(batches, func(batch []byte) bool {
		if isQuotaBatch(batch) {
			return format < quotaBatchFormat
		}
		return format < u.BatchFormat(batch)
	})
	if held >= 0 {
		batches, last = batches[:held], last-uint64(len(batches)-held)
	}
	return batches, last, err
}
