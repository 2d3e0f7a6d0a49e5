package main

import "os"

// earlier holds the default policy, which uses no plan, key or ticket, against another build.
func (b *bench) earlier() {
	program := os.Getenv("BENCH_EARLIER")
	if program == "" {
		b.Note("skipped: set BENCH_EARLIER to the absolute path of an earlier release's binary")
		return
	}
	before, now := b.start(setup{program: program}), b.limiterd()
	single, batch := checks(identities, byAddress), batches(identities, byAddress)
	judge := func(form string, was, is *trial) {
		b.compare(was, is)
		b.AtMost(form+", CPU over the earlier release's", is.cpu.Over(was.cpu), 1.03)
	}
	judge("checks", before.trial("checks, earlier", single), now.trial("checks, now", single))
	judge("batches", before.trial("batches, earlier", batch), now.trial("batches, now", batch))
}
