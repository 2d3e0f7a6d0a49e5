package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/danielgtaylor/huma/v2"

	"github.com/limiterd/limiterd/engine/policy"
	"github.com/limiterd/limiterd/gateway/answer"
)

// EditRequest is the input of a route that edits the policy. huma cannot tell
// null from absent, so the body comes raw and policy.Fields decodes it.
type EditRequest struct {
	Force   bool   `query:"force" doc:"Accept a binding or a trusted proxy that is wider than /8"`
	RawBody []byte `contentType:"application/json"`
}

func (in EditRequest) fields() (policy.Fields, error) {
	body := bytes.TrimPrefix(in.RawBody, []byte("\ufeff")) // as Windows saves a file
	if !utf8.Valid(body) {
		return nil, answer.NewProblem(http.StatusBadRequest, "the body must be UTF-8")
	}
	var fields policy.Fields
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(body, &fields)); ok {
		return nil, answer.NewProblem(http.StatusBadRequest, "malformed JSON: "+syntax.Error())
	}
	if fields == nil {
		return nil, answer.NewProblem(http.StatusBadRequest, "the body must be a JSON object")
	}
	return fields, nil
}

// editRoute registers a route whose input embeds EditRequest, and documents its body as some fields of a T.
func editRoute[T, In, Out any](s *Server, op huma.Operation, handle func(context.Context, *In) (*Out, error)) {
	op.RequestBody = &huma.RequestBody{Required: true, Content: map[string]*huma.MediaType{}}
	op.SkipValidateBody = true
	route(s, op, handle)
	registry := s.api.OpenAPI().Components.Schemas
	name := reflect.TypeFor[T]().Name() + "Patch"
	if op.Method == http.MethodPost {
		name = "New" + reflect.TypeFor[T]().Name()
	}
	registry.Map()[name] = fieldsSchema(registry, reflect.TypeFor[T](), op.Method == http.MethodPost)
	op.RequestBody.Content["application/json"].Schema = &huma.Schema{Ref: "#/components/schemas/" + name}
}

// fieldsSchema describes what policy.Fields takes for a struct.
func fieldsSchema(registry huma.Registry, t reflect.Type, create bool) *huma.Schema {
	schema := huma.SchemaFromType(registry, t)
	schema.Required = nil
	for field := range t.Fields() {
		name := policy.JSONName(field)
		if create && field.Tag.Get("required") == "true" {
			schema.Required = append(schema.Required, name)
		}
		if nested, ok := policy.NestedObject(field.Type); ok {
			schema.Properties[name] = orNull(fieldsSchema(registry, nested, create))
		} else if field.Tag.Get("readOnly") == "true" {
			delete(schema.Properties, name)
		} else if strings.HasSuffix(field.Tag.Get("json"), ",omitempty") {
			schema.Properties[name] = orNull(schema.Properties[name]) // null unsets it
		}
	}
	return schema
}

// allowNull documents that a property of T, which is an object, may be null. huma's tags cannot say so.
func allowNull[T any](s *Server, property string) {
	schema := s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[T](), false, "")
	schema.Properties[property] = orNull(schema.Properties[property])
}

func orNull(schema *huma.Schema) *huma.Schema {
	return &huma.Schema{Description: schema.Description, AnyOf: []*huma.Schema{schema, {Type: "null"}}}
}

// dropReadOnly takes the named fields out of a PATCH. They may be sent back as
// they are in current, so that a client can edit what it read and send it whole.
func dropReadOnly(fields policy.Fields, current any, names ...string) error {
	var shown map[string]any
	if err := json.Unmarshal(mustJSON(current), &shown); err != nil {
		return err
	}
	for _, name := range names {
		var given any
		if raw, ok := fields[name]; ok && (json.Unmarshal(raw, &given) != nil || !reflect.DeepEqual(given, shown[name])) {
			return policy.Invalid(name, "is read-only")
		}
		delete(fields, name)
	}
	return nil
}

// mustJSON encodes an object of the policy, or a view of one. Validation has left nothing in them that could fail.
func mustJSON(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
