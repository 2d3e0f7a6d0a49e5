package ratelimit_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strconv"

	"github.com/limiterd/limiterd/ratelimit"
)

func ExampleLimiter_Allow() {
	limiter := ratelimit.NewLimiter(2, 1.0/60) // two at once, then one a minute
	for _, user := range []string{"alice", "alice", "alice", "bob"} {
		fmt.Println(user, limiter.Allow(user))
	}
	// Output:
	// alice true
	// alice true
	// alice false
	// bob true
}

func ExampleLimiter_Middleware() {
	limited := ratelimit.NewLimiter(1, 1.0/60).Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "hello")
	}))
	// Your authentication comes first, and names the user.
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		limited.ServeHTTP(w, r.WithContext(ratelimit.WithUserID(r.Context(), "alice")))
	})

	for range 2 {
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
		fmt.Println(response.Code, response.Header().Get("X-RateLimit-Remaining"))
	}
	// Output:
	// 200 0
	// 429 0
}

func ExampleParsePage() {
	page, err := ratelimit.ParsePage(`<h1>Slow down</h1><p>{{.Message}}</p>`)
	if err != nil {
		log.Fatal(err)
	}
	limiter := ratelimit.NewLimiter(0, 0, ratelimit.WithPage(page), ratelimit.WithUserFunc(func(*http.Request) string { return "alice" }))

	request, response := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
	request.Header.Set("Accept", "text/html")
	limiter.Middleware(http.NotFoundHandler()).ServeHTTP(response, request)
	fmt.Println(response.Code, response.Body)
	// Output: 429 <h1>Slow down</h1><p>No token will come back, so waiting will not help.</p>
}

// The handler streams an answer, and then charges for each word of it.
func ExampleClient_Middleware() {
	client, err := ratelimit.NewClient("http://127.0.0.1:8470")
	if err != nil {
		log.Fatal(err)
	}
	http.Handle("POST /complete", client.Middleware(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		words := []string{"Once", "upon", "a", "time"}
		for _, word := range words {
			fmt.Fprintln(w, word)
			_ = http.NewResponseController(w).Flush()
		}
		w.Header().Set(ratelimit.HeaderCost, strconv.Itoa(len(words)))
	})))
	log.Fatal(http.ListenAndServe("127.0.0.1:3000", nil))
}

func ExampleClient_Check() {
	client, err := ratelimit.NewClient("http://127.0.0.1:8470")
	if err != nil {
		log.Fatal(err)
	}
	result, err := client.Check(context.Background(), ratelimit.Request{Publisher: "12345", Tier: "pro", Cost: new(int64(5))})
	if err != nil {
		log.Fatal(err)
	}
	if !result.Allowed {
		fmt.Printf("over the limit %s: come back in %d s\n", result.LimitName, result.RetryAfter)
	}
}

// With a rule that counts by "key:account", only failed logins use up an account's limit.
func ExampleClient_Settle() {
	client, err := ratelimit.NewClient("http://127.0.0.1:8470")
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	result, err := client.Check(ctx, ratelimit.Request{
		IP: "203.0.113.7", Path: "/login", Keys: map[string]string{"account": "alice"}, Settle: true,
	})
	if err != nil || !result.Allowed {
		return
	}
	// The password was right, so the request is refunded.
	if _, err := client.Settle(ctx, ratelimit.Settlement{Ticket: result.Ticket, Cost: new(int64(0))}); err != nil {
		log.Print(err)
	}
}
