package migrate

import (
	"encoding/json"

	"github.com/limiterd/limiterd/engine/policy"
)

// endMatchingAtEachRule keeps every decision as it was: in format 1 only the first matching rule applied, and from
// format 2 on rules stack. Format 1's other records are read as they are.
func endMatchingAtEachRule(records Records) error {
	return records.Rewrite([]string{"policy", "rule"}, func(value []byte) ([]byte, error) {
		var rule policy.Rule
		if err := json.Unmarshal(value, &rule); err != nil {
			return nil, err
		}
		return json.Marshal(policy.UpgradeRule(&rule))
	})
}
