package admin

import (
	"bytes"
	"context"

	"github.com/danielgtaylor/huma/v2"

	"github.com/limiterd/limiterd/gateway/answer"
)

type previewQuery struct {
	Message string `query:"action_message" maxLength:"4000"`
	URL     string `query:"action_url" maxLength:"2000"`
}

type previewPage struct {
	ContentType    string `header:"Content-Type"`
	SecurityPolicy string `header:"Content-Security-Policy"`
	FrameOptions   string `header:"X-Frame-Options"`
	Body           []byte
}

// previewPolicy lets the app frame the page, and the page style itself. The sandbox keeps an operator's template
// away from the admin's session.
const previewPolicy = "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'"

func (s *Server) servePreview(page *answer.Page) {
	op := operation(policyReaders, "preview-denial", "GET /settings/preview", "Show the page that a denied browser would get, with this call to action")
	op.Responses = map[string]*huma.Response{"200": {Description: "The page", Content: map[string]*huma.MediaType{"text/html": {}}}}
	route(s, op, func(_ context.Context, in *previewQuery) (*previewPage, error) {
		var body bytes.Buffer
		err := page.Render(&body, &answer.Result{
			Identity: "ip:203.0.113.7", Source: "IP", LimitName: "anonymous_hourly", Limit: 3600, Reset: 1712, RetryAfter: 1712,
			Message: in.Message, ActionURL: in.URL,
		})
		return &previewPage{"text/html; charset=utf-8", previewPolicy, "SAMEORIGIN", body.Bytes()}, err
	})
}
