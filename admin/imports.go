package admin

import (
	"context"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/admin/imports/addresses"
	"github.com/limiterd/limiterd/engine/policy"
)

// serveImports adds the routes that take address lists, and the policy as a file.
func (s *Server) serveImports() {
	uploadRoute(s, operation(auth.Customers, "import-bindings", "POST /bindings/import", "Bind the ranges of an address list, all or none"), s.importBindings)
	uploadRoute(s, operation(auth.Policy, "import-trusted-proxies", "POST /settings/trusted_proxies/import", "Trust the ranges of a CDN's published list"), s.importProxies)
	s.servePolicyFile()
}

type bindingsImport struct {
	DryRun bool `json:"dry_run"`
	addresses.BindingsReport
}

func (s *Server) importBindings(ctx context.Context, in *struct {
	PolicyUpload
	Customer string `query:"customer" doc:"The id of the customer who gets every range. Without it, the file names the customers"`
	Replace  bool   `query:"replace" doc:"Also remove the bindings of those customers that the file lacks"`
	Service  string `query:"service" doc:"Take only this service of a provider's JSON"`
}) (*reply[bindingsImport], error) {
	list, err := addresses.Read(in.RawBody, in.Service)
	if err != nil {
		return nil, err
	}
	result := bindingsImport{DryRun: in.DryRun}
	_, err = in.run(ctx, s, func(d *policy.Draft) (err error) {
		result.BindingsReport, err = list.Bind(d, in.Customer, in.Replace)
		return err
	})
	return &reply[bindingsImport]{result}, err
}

type proxiesImport struct {
	DryRun bool `json:"dry_run"`
	addresses.ProxiesReport
}

func (s *Server) importProxies(ctx context.Context, in *struct {
	PolicyUpload
	Replace bool   `query:"replace" doc:"Also remove the public ranges that the file lacks; loopback and private ones stay"`
	Service string `query:"service" doc:"Take only this service of a provider's JSON; required if it has several"`
}) (*reply[proxiesImport], error) {
	list, err := addresses.Read(in.RawBody, in.Service)
	if err != nil {
		return nil, err
	}
	result := proxiesImport{DryRun: in.DryRun}
	_, err = in.run(ctx, s, func(d *policy.Draft) (err error) {
		result.ProxiesReport, err = list.Trust(d, in.Replace)
		return err
	})
	return &reply[proxiesImport]{result}, err
}
