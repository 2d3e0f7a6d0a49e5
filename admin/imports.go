package admin

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/admin/imports/addresses"
	"github.com/limiterd/limiterd/admin/imports/policyfile"
	"github.com/limiterd/limiterd/engine/policy"
)

const yamlType = "application/yaml"

// serveImports adds the routes that take address lists, and the policy as a file.
func (s *Server) serveImports() {
	uploadRoute(s, operation(auth.Customers, "import-bindings", "POST /bindings/import", "Bind the ranges of an address list, all or none"), s.importBindings)
	uploadRoute(s, operation(auth.Policy, "import-trusted-proxies", "POST /settings/trusted_proxies/import", "Trust the ranges of a CDN's published list"), s.importProxies)
	uploadRoute(s, operation(auth.Customers|auth.Policy, "apply-policy", "POST /policy/apply", "Apply a policy file, all or none"), s.applyPolicy)

	export := operation(auth.Read, "export-policy", "GET /policy", "Read the policy as YAML, without its tokens")
	export.Responses = map[string]*huma.Response{"200": {
		Description: "The policy file",
		Content:     map[string]*huma.MediaType{yamlType: {Schema: &huma.Schema{Type: "string"}}},
	}}
	route(s, export, s.exportPolicy)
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

type policyApplied struct {
	DryRun bool `json:"dry_run"`
	policyfile.Difference
}

func (s *Server) applyPolicy(ctx context.Context, in *struct {
	PolicyUpload
	Prune bool `query:"prune" doc:"Also delete, from each list that the file has, the objects that are not in it"`
}) (*reply[policyApplied], error) {
	file, err := policyfile.Read(in.RawBody)
	if err != nil {
		return nil, err
	}
	changes, err := in.run(ctx, s, func(d *policy.Draft) error { return file.Apply(d, in.Prune) })
	return &reply[policyApplied]{policyApplied{in.DryRun, policyfile.Describe(changes)}}, err
}

type policyText struct {
	ContentType string `header:"Content-Type"`
	Body        []byte
}

func (s *Server) exportPolicy(context.Context, *none) (*policyText, error) {
	text, err := policyfile.Export(s.policy.Current())
	return &policyText{yamlType, text}, err
}
