package addresses

// sampleSize is how many items each list of a report has at most.
const sampleSize = 100

// A BindingsReport says what an import does. Its counts are complete; its lists stop at 100 items.
type BindingsReport struct {
	Added            int `json:"added"`
	Unchanged        int `json:"unchanged" doc:"Prefixes that their customer has already"`
	Removed          int `json:"removed"`
	Duplicates       int `json:"duplicates" doc:"Prefixes that the file repeats"`
	Nested           int `json:"nested" doc:"Added prefixes that lie inside another customer's"`
	CustomersCreated int `json:"customers_created"`

	AddedBindings   []ImportedBinding `json:"added_bindings" nullable:"false"`
	RemovedBindings []RemovedBinding  `json:"removed_bindings" nullable:"false"`
	NestedBindings  []NestedBinding   `json:"nested_bindings" nullable:"false"`
	NewCustomers    []CreatedCustomer `json:"new_customers" nullable:"false"`
	Titles          []Title           `json:"titles" nullable:"false" doc:"Lines above the table that were passed over"`
}

// An ImportedBinding is a binding that a line of the file makes.
type ImportedBinding struct {
	Line     int    `json:"line"`
	CIDR     string `json:"cidr"`
	Customer string `json:"customer"`
	Note     string `json:"note"`
}

// A NestedBinding takes addresses from another customer's wider binding, since the longest prefix wins.
type NestedBinding struct {
	ImportedBinding
	InsideCIDR     string `json:"inside_cidr"`
	InsideCustomer string `json:"inside_customer"`
	InsideName     string `json:"inside_name" doc:"That customer's name"`
}

// A RemovedBinding is one that the file lacks.
type RemovedBinding struct {
	CIDR     string `json:"cidr"`
	Customer string `json:"customer"`
}

// A CreatedCustomer is made for a name that matches no customer.
type CreatedCustomer struct {
	ID   string `json:"id"`
	Name string `json:"name"`
}

// A ProxiesReport says what an import does to trusted_proxies. Its counts are complete; its lists stop at 100 items.
type ProxiesReport struct {
	Added     int `json:"added"`
	Unchanged int `json:"unchanged" doc:"Prefixes of the file that are trusted already"`
	Removed   int `json:"removed"`

	AddedCIDRs   []string `json:"added_cidrs" nullable:"false"`
	RemovedCIDRs []string `json:"removed_cidrs" nullable:"false"`
	Titles       []Title  `json:"titles" nullable:"false" doc:"Lines above the table that were passed over"`
}

func tally[T any](count *int, sample *[]T, item T) {
	if *count++; len(*sample) < sampleSize {
		*sample = append(*sample, item)
	}
}
