package daemon

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// tuneRuntime suits Go's defaults to a limiter, where the environment has not set them.
func tuneRuntime(options Options) {
	// With one scheduler, every sync of the database would stop the checks until the runtime noticed, 10 to 20 ms
	// later. With two on one core, the kernel lets a check in at once.
	if os.Getenv("GOMAXPROCS") == "" && runtime.GOMAXPROCS(0) == 1 {
		runtime.GOMAXPROCS(2)
	}
	if os.Getenv("GOGC") == "" {
		var leastGrowth uint64
		if options.RLSListen != "" {
			// grpc-go allocates for each call, and collecting a small heap that often took a fifth of a call's CPU.
			leastGrowth = 32 << 20
		}
		tuneCollector(leastGrowth)
	}
}

// tuneCollector sets how far the heap may grow, and runs again after each collection. Go's default lets it double.
// A large heap that is mostly tables with no pointers is cheap to collect, so it grows by half. Any other large heap
// grows by mostGrowth, or by a quarter if that is more.
func tuneCollector(leastGrowth uint64) {
	const smallestHeap, largeHeap, mostGrowth = 4 << 20, 24 << 20, 224 << 20
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	percent := 100
	live, scanned := heap[0].Value.Uint64(), heap[1].Value.Uint64()
	if live > largeHeap && scanned < live/3 {
		percent = 50
	} else if live > mostGrowth {
		percent = max(25, int(100*mostGrowth/live))
	}
	debug.SetGCPercent(max(percent, int(100*leastGrowth/max(live, smallestHeap))))
	runtime.AddCleanup(new([32]byte), tuneCollector, leastGrowth)
}
