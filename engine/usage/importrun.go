package usage

// importRun is an import's transaction.
type importRun struct {
	*book
	Imported
	replace  bool
	today    Day
	refusals []refusal
	filed    []Sample // a buffer
}

func (r *importRun) setGroup(group int, customers [][]*Row) error {
	if len(customers) == 0 {
		return nil
	}
	refusals, err := r.fileJournal(group, endOfTime)
	if err != nil {
		return err
	}
	r.refusals = append(r.refusals, refusals...)
	for _, rows := range customers {
		r.Customers++
		err := r.editAccount(rows[0].Customer, func(a *account) error {
			err := eachDay(rows, func(row *Row) Slot { return row.Slot }, func(day Day, rows []*Row) error { return r.setDay(a, day, rows) })
			if err != nil || !r.replace {
				return err
			}
			return r.findFirstDay(a)
		})
		if err != nil {
			return err
		}
	}
	return r.saveSheets()
}

func (r *importRun) setDay(a *account, day Day, rows []*Row) (err error) {
	if a.sealed(day.month()) {
		return rows[0].errorf("is in a month that is sealed for %s: its samples went when they were past retention", a.customer)
	}
	if r.filed, err = r.appendFiled(r.filed[:0], a.customer, day, day+1); err != nil {
		return err
	}
	var slots [slotsPerDay]Sample
	for _, s := range r.filed {
		slots[s.Slot%slotsPerDay] = s
	}
	changed := false
	for _, row := range rows {
		old := &slots[row.Slot%slotsPerDay]
		switch {
		case old.Requests == row.Requests && old.Denied == row.Denied:
			r.Unchanged++
			continue
		case old.Requests == 0:
			r.Added++
		case r.replace:
			r.Replaced++
		default:
			conflict := row.errorf("already has %d requests and %d denied for %s; add replace=true to change it", old.Requests, old.Denied, a.customer)
			conflict.Conflict = true
			return conflict
		}
		*old, changed = row.Sample, true
	}
	if !changed {
		return nil
	}
	return r.file(a, day, slots[:])
}

// findFirstDay moves an account's first day past those whose samples have all been replaced with 0.
func (r *importRun) findFirstDay(a *account) error {
	for day := a.First; day != 0 && day <= max(r.today, a.Next); day++ {
		r.pacer.Pause()
		sheet, err := r.filedMonth(a.customer, day.month())
		if err != nil {
			return err
		}
		if len(sheet.get(dayCell(day))) > 0 || a.sealed(day.month()) {
			a.postpone(day)
			return nil
		}
	}
	if a.First != 0 {
		a.postpone(0)
	}
	return nil
}
