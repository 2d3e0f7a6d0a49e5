package cluster

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"

	"github.com/redis/rueidis"

	"github.com/limiterd/limiterd/storage/redis"
)

// Collect commits followers' batches until ctx ends. Commit must be durable, and take a repeated batch as done.
// A batch that it refuses stays with its follower, along with those after it: a later version may read it.
func (p *Primary) Collect(ctx context.Context, commit func(batch []byte) error, report func(error)) error {
	link := redis.NewLink(p.config.Address)
	defer link.Close()
	redis.Repeat(ctx, redis.SyncPeriod, nil, func(ctx context.Context) error {
		if installation := p.leading.Load(); installation != nil {
			return collect(ctx, link, uploadsKey(*installation), commit)
		}
		return nil
	}, report)
	return nil
}

func collect(ctx context.Context, link *redis.Link, key string, commit func([]byte) error) error {
	var nodes []string
	err := link.Use(ctx, func(ctx context.Context, client rueidis.Client) (err error) {
		nodes, err = client.Do(ctx, client.B().Hkeys().Key(key).Build()).AsStrSlice()
		return err
	})
	for _, node := range nodes {
		// One follower's bad upload does not hold up the others.
		if failure := collectFrom(ctx, link, key, node, commit); failure != nil && !rueidis.IsRedisNil(failure) {
			err = errors.Join(err, fmt.Errorf("usage of node %s: %w", node, failure))
		}
	}
	return err
}

func collectFrom(ctx context.Context, link *redis.Link, key, node string, commit func([]byte) error) error {
	var got upload
	err := link.Use(ctx, func(ctx context.Context, client rueidis.Client) error {
		encoded, err := client.Do(ctx, client.B().Hget().Key(key).Field(node).Build()).AsReader()
		if err != nil {
			return err
		}
		return gob.NewDecoder(encoded).Decode(&got)
	})
	for i := 0; i < len(got.Batches) && err == nil; i++ {
		err = commit(got.Batches[i])
	}
	if err != nil {
		return err
	}
	return link.Use(ctx, func(ctx context.Context, client rueidis.Client) error {
		_, err := redis.DoAll(ctx, client, redis.WriteEvenIfFull(client, receiptLife, "SET", receiptKey(got.ID), ""), client.B().Hdel().Key(key).Field(node).Build())
		return err
	})
}
