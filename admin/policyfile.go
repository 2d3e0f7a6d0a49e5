package admin

import (
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/limiterd/limiterd/admin/auth"
	"github.com/limiterd/limiterd/admin/imports/policyfile"
	"github.com/limiterd/limiterd/engine/policy"
)

const yamlType = "application/yaml"

func (s *Server) servePolicyFile() {
	apply := operation(auth.Customers|auth.Policy, "apply-policy", "POST /policy/apply", "Apply a policy file, all or none")
	apply.MaxBodyBytes = policyfile.MaxFile
	uploadRoute(s, apply, s.applyPolicy)
	export := operation(auth.Read, "export-policy", "GET /policy", "Read the policy as YAML, without its tokens")
	export.Responses = map[string]*huma.Response{"200": {
		Description: "The policy file",
		Content:     map[string]*huma.MediaType{yamlType: {Schema: &huma.Schema{Type: "string"}}},
	}}
	route(s, export, s.exportPolicy)
}

type policyApplied struct {
	DryRun bool `json:"dry_run"`
	policyfile.Difference
}

func (s *Server) applyPolicy(ctx context.Context, in *struct {
	PolicyUpload
	Prune bool `query:"prune" doc:"Also delete, from each list that the file has, the objects that are not in it"`
}) (*reply[policyApplied], error) {
	file, err := policyfile.Read(in.takeFile())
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
