package telemetry

import (
	"time"

	"github.com/limiterd/limiterd/engine/identity"
)

// A budget allows 1,000 lines at once, and 100 a second.
const (
	budgetDepth   = 1000
	budgetTick    = 100 * time.Millisecond
	budgetPerTick = 10
)

// callerClass keeps a flood of one sort of caller from crowding out the breach lines of another.
type callerClass uint8

const (
	anonymousCallers callerClass = iota // anyone can invent these
	publishers                          // there may be millions
	customers                           // only the operator makes these, so they need no budget
	callerClasses
)

func classOf(id *identity.ID) callerClass {
	switch id.Kind {
	case identity.KindCustomer:
		return customers
	case identity.KindPublisher:
		return publishers
	default:
		return anonymousCallers
	}
}

// budgets has the lines that are left to each class that has a budget.
type budgets [customers]int

// spend reports whether a class may have a line, and takes it.
func (b *budgets) spend(class callerClass) bool {
	if class == customers {
		return true
	}
	if b[class] == 0 {
		return false
	}
	b[class]--
	return true
}

// refill is called once in each budgetTick.
func (b *budgets) refill() {
	for class := range b {
		b[class] = min(b[class]+budgetPerTick, budgetDepth)
	}
}
