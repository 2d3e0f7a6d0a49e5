// Package usage holds the values that usage is made of: periods, samples, hourly counts and batches. The work is done
// in the packages below it, and data flows through them one way:
//
//  1. Record. record.Recorder counts each decision in memory.
//  2. Batch. record.Flusher empties the recorder into a numbered Batch every 2 seconds, and offers it to a Sink.
//  3. Commit. commit.Committer, the Sink of the primary, stores each batch once, in one transaction. Customers'
//     samples go to billing.Ledger, and hourly counts and breaches to activity.Log.
//  4. Close. When a day or a month has ended, billing.Ledger works out its p95 and stores it as final.
//  5. Read. Both answer from what is stored, plus what this node has counted but not yet stored. A read never writes.
//
// Everything in a batch is added to what is there, so batches may come from any number of nodes in any order, and a
// restart has nothing to load. Package tables has the transactions that billing and activity share.
package usage
