package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/signedin/signedin/client"
)

func ExampleClient_Token() {
	token, err := client.New().Token(context.Background(), "notes")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(token) > 0)
	// Output: true
}

func ExampleClient_HTTPClient() {
	notes := client.New().HTTPClient("notes")
	resp, err := notes.Get("/api/me")
	if err != nil {
		log.Fatal(err)
	}
	defer resp.Body.Close()
	_, _ = io.Copy(os.Stdout, resp.Body)
	// Output: {"email":"ada@example.com"}
}

func ExampleError() {
	_, err := client.New().Token(context.Background(), "wiki")
	if e, ok := errors.AsType[*client.Error](err); ok && errors.Is(err, client.ErrNeedsLogin) {
		fmt.Println(e.Message)
		fmt.Println(e.Hint)
	}
	// Output:
	// wiki: not signed in yet
	// run "signedin login wiki"
}
