package addresses

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/limiterd/limiterd/admin/imports/sheet"
	"github.com/limiterd/limiterd/engine/policy"
)

// Trust adds the prefixes to trusted_proxies. With replace it removes the others, except loopback and
// private ones: those are the operator's own proxies, which no CDN's list has.
func (l *List) Trust(draft *policy.Draft, replace bool) (ProxiesReport, error) {
	if err := l.checkOneService(); err != nil {
		return ProxiesReport{}, err
	}
	lines := map[string]int{}
	for _, entry := range slices.Backward(l.Entries) {
		lines[entry.Prefix.String()] = entry.Line
	}
	report := ProxiesReport{AddedCIDRs: []string{}, RemovedCIDRs: []string{}, Titles: append([]Title{}, l.Titles...)}
	settings := *draft.Settings()
	trusted := map[string]bool{}
	settings.TrustedProxies = slices.DeleteFunc(slices.Clone(settings.TrustedProxies), func(cidr string) bool {
		trusted[cidr] = true
		if lines[cidr] > 0 {
			report.Unchanged++
			return false
		}
		if addr := netip.MustParsePrefix(cidr).Addr(); !replace || addr.IsLoopback() || addr.IsPrivate() {
			return false
		}
		tally(&report.Removed, &report.RemovedCIDRs, cidr)
		return true
	})
	for _, entry := range l.Entries {
		if cidr := entry.Prefix.String(); !trusted[cidr] {
			trusted[cidr] = true
			settings.TrustedProxies = append(settings.TrustedProxies, cidr)
			tally(&report.Added, &report.AddedCIDRs, cidr)
		}
	}
	_, err := draft.PutSettings(settings)
	if refused, ok := errors.AsType[policy.FieldErrors](err); ok {
		var index int
		if _, err := fmt.Sscanf(refused[0].Field, "trusted_proxies[%d]", &index); err == nil {
			return ProxiesReport{}, sheet.Errorf(lines[settings.TrustedProxies[index]], "%s", refused[0].Message)
		}
	}
	return report, err
}

// checkOneService refuses a cloud's whole list, in which anyone can rent an address and then claim to be any caller.
func (l *List) checkOneService() error {
	services := map[string]bool{}
	for _, entry := range l.Entries {
		services[entry.Service] = true
	}
	if len(services) == 1 {
		return nil
	}
	return sheet.Errorf(0, "the file has the addresses of several services, which may include machines that anyone can rent; "+
		"choose your CDN's with service=, from %s", abridge(slices.Sorted(maps.Keys(services))))
}
