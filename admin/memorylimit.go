package admin

import (
	"runtime/debug"
	"runtime/metrics"
)

// memoryInUse is what the runtime holds against its memory limit.
func memoryInUse() int64 {
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	metrics.Read(samples)
	return int64(samples[0].Value.Uint64() - samples[1].Value.Uint64())
}

// A memoryLimit has the collector run early near the limit, where it would otherwise let the heap double.
// A lower limit of the operator's stays. Only one may be in force at a time.
type memoryLimit struct{ operators, base, allowed int64 }

func limitMemory(base, allowed int64) *memoryLimit {
	l := &memoryLimit{operators: debug.SetMemoryLimit(-1), base: base}
	l.allow(allowed)
	return l
}

// allow raises the limit for a job that needs more, since below the live heap the collector would never rest.
func (l *memoryLimit) allow(bytes int64) {
	l.allowed = max(l.allowed, bytes)
	debug.SetMemoryLimit(min(l.operators, l.base+l.allowed))
}

func (l *memoryLimit) lift() { debug.SetMemoryLimit(l.operators) }
