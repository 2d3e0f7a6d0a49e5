package usage

// uptime has a bit for each slot of a day in which some node ran.
type uptime [slotsPerDay / 8]byte

func (u *uptime) has(slot Slot) bool { return u[slot%slotsPerDay/8]&(1<<(slot%8)) != 0 }
func (u *uptime) set(slot Slot)      { u[slot%slotsPerDay/8] |= 1 << (slot % 8) }

func (b *book) uptime(day Day) (*uptime, error) {
	if u := b.uptimes[day]; u != nil {
		return u, nil
	}
	data, err := b.tx.Get(uptimeTable, timeKey(day, 0))
	if err != nil {
		return nil, err
	}
	u := &uptime{}
	copy(u[:], data)
	b.uptimes[day] = u
	return u, nil
}

// installedTotal is the first slot in which a node ran.
const installedTotal = "installed"

// markUp notes that a node ran in some slots, and gives the days for which that is news.
func (b *book) markUp(from, end Slot) (days []Day, err error) {
	if from >= end {
		return nil, nil
	}
	installed, err := b.total(installedTotal)
	if err == nil && installed == 0 {
		err = b.putTotal(installedTotal, int64(from))
	}
	if err != nil {
		return nil, err
	}
	for day := from.day(); day.firstSlot() < end; day++ {
		u, err := b.uptime(day)
		if err != nil {
			return nil, err
		}
		before := *u
		for slot := max(from, day.firstSlot()); slot < min(end, (day+1).firstSlot()); slot++ {
			u.set(slot)
		}
		if *u != before {
			days = append(days, day)
			if err := b.put(uptimeTable, timeKey(day, 0), u[:]); err != nil {
				return nil, err
			}
		}
	}
	return days, nil
}

// slotsDown counts the slots since the installation in which no node ran.
func (b *book) slotsDown(from, end Slot) (down int64, err error) {
	installed, err := b.total(installedTotal)
	if err != nil || installed == 0 {
		return 0, err
	}
	var u *uptime
	for slot := max(from, Slot(installed)); slot < end; slot++ {
		if u == nil || slot%slotsPerDay == 0 {
			if u, err = b.uptime(slot.day()); err != nil {
				return 0, err
			}
		}
		down += bit(!u.has(slot))
	}
	return down, nil
}

// touchAll marks days as stale for every customer that has closed them.
func (b *book) touchAll(days []Day) error {
	for group := range groupCount {
		accounts, err := b.accounts(group)
		if err != nil {
			return err
		}
		for _, a := range accounts {
			b.pacer.Pause()
			for _, day := range days {
				if a.First != 0 && day >= a.First && day < a.Next {
					a.Stale = append(a.Stale, day)
				}
			}
			if err := b.saveAccount(a); err != nil {
				return err
			}
		}
	}
	return nil
}
