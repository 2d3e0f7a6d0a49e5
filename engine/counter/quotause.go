package counter

// QuotaUse is what one node has charged to one period of a quota that several nodes share. Times are Unix microseconds.
type QuotaUse struct {
	// Key names the quota and its period in the shared store, and End is the end of that period.
	Key string
	End int64
	// Amount is less than 0 if more was refunded than charged.
	Amount int64
	// Since is when the first of it was charged.
	Since int64
	// Reset says that the quota was reset at Since, before the Amount.
	Reset bool
}

// QuotaTotal is what all nodes have charged to one period of a quota.
type QuotaTotal struct {
	Key        string
	End, Total int64
}
