package torture

import (
	"fmt"
	"net/netip"
	"strconv"
	"testing"
	"time"

	"github.com/limiterd/limiterd/cmd/limiterd/internal/rig"
)

// A register is something that admins write again and again, each time as the next version.
type register struct {
	name  string
	write func(version int) (method, path, body string)
	// read gives the stored version, and fails the test if it finds parts of two.
	read func(t *testing.T, d *rig.Daemon) int

	acknowledged int
}

const (
	importedCustomers = 6
	importedSlots     = 2 * 288
	importedBindings  = 200

	// edits is how many of the registers, the first ones, are edits and not imports.
	edits = 3
)

// newRegisters makes what the registers need beside the meters' tiers, and writes version 1 of each.
// History is imported from a given day.
func newRegisters(d *rig.Daemon, history time.Time) []*register {
	for i := range importedCustomers {
		d.Admin("POST", "/customers", fmt.Sprintf(`{"name":"c%d"}`, i)).Want(201)
	}
	d.Admin("POST", "/customers", `{"name":"switched","tier":"plan"}`).Want(201)
	d.Admin("POST", "/bindings/import", "customer,cidr\nmirrored,198.18.0.0/24\n").Want(200)
	registers := []*register{notesRegister(), tokensRegister(), stateRegister(), bindingsRegister(), ingestRegister(history), historyRegister(history)}
	for _, r := range registers {
		r.acknowledged = 1
		method, path, body := r.write(1)
		if answer := d.Admin(method, path, body); answer.Status != 201 {
			answer.Want(200)
		}
	}
	return registers
}

func notesRegister() *register {
	return &register{
		name: "an edit",
		write: func(version int) (string, string, string) {
			return "PATCH", "/customers/c0", fmt.Sprintf(`{"notes":"%d"}`, version)
		},
		read: func(t *testing.T, d *rig.Daemon) int {
			notes := d.Admin("GET", "/customers/c0", nil).Want(200).Object()["notes"].(string)
			audited := d.Admin("GET", "/audit?order=desc&kind=customer&object=c0&limit=1", nil).Want(200).Items()[0]
			if audited["after"].(map[string]any)["notes"] != notes {
				t.Fatalf("the notes are %s, and their last audit entry is %v", notes, audited)
			}
			version, err := strconv.Atoi(notes)
			must(t, err)
			return version
		},
	}
}

func tokensRegister() *register {
	return &register{
		name: "a new token",
		write: func(version int) (string, string, string) {
			return "POST", "/tokens", fmt.Sprintf(`{"id":"t%d","publisher":"p"}`, version)
		},
		read: func(_ *testing.T, d *rig.Daemon) int { return len(records(d, "/tokens?publisher=p")) },
	}
}

func bindingsRegister() *register {
	return &register{
		name: "an import of bindings",
		write: func(version int) (string, string, string) {
			return "POST", "/bindings/import?customer=c1&replace=true", joined(importedBindings, "\n", func(i int) string {
				return fmt.Sprintf("2001:db8:%x:%x::/64", version, i)
			})
		},
		read: func(t *testing.T, d *rig.Daemon) int {
			versions := map[int]int{}
			version := 0
			for _, binding := range d.Admin("GET", "/bindings?customer=c1", nil).Want(200).Items() {
				address := netip.MustParsePrefix(binding["cidr"].(string)).Addr().As16()
				version = int(address[4])<<8 | int(address[5])
				versions[version]++
			}
			if len(versions) != 1 || versions[version] != importedBindings {
				t.Fatalf("the bindings, by import: %v", versions)
			}
			return version
		},
	}
}

func historyRegister(start time.Time) *register {
	requests := func(version, slot int) int { return version*1000 + slot*37%1000 }
	return &register{
		name: "an import of usage",
		write: func(version int) (string, string, string) {
			return "POST", "/usage/import?replace=true", joined(importedCustomers*importedSlots, "\n", func(i int) string {
				slot := i % importedSlots
				return fmt.Sprintf("c%d,%s,%d", i/importedSlots, slotAfter(start, slot), requests(version, slot))
			})
		},
		read: func(t *testing.T, d *rig.Daemon) (version int) {
			for i := range importedCustomers {
				customer := fmt.Sprint("c", i)
				samples := samplesOf(d, customer)
				if len(samples) != importedSlots || wantFiguresOf(t, d, customer, samples) < 2 {
					t.Fatalf("%s has %d samples, or lacks their figures", customer, len(samples))
				}
				if i == 0 {
					version = int(samples[0].Requests / 1000)
				}
				for slot, s := range samples {
					if s.Requests != int64(requests(version, slot)) {
						t.Fatalf("%s has %+v among the samples of import %d", customer, s, version)
					}
				}
			}
			return version
		},
	}
}
