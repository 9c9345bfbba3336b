package command

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed/internal/request"
)

// requestFlags describe a request as curl's do. It is never sent.
type requestFlags struct {
	method, client string
	headers        []string
}

func addRequest(cmd *cobra.Command) *requestFlags {
	f := &requestFlags{}
	cmd.Flags().StringVarP(&f.method, "method", "X", http.MethodGet, "the request's `METHOD`")
	cmd.Flags().StringArrayVarP(&f.headers, "header", "H", nil, "a request header, as `'NAME: VALUE'` (repeatable)")
	complete(cmd, "method", cobra.FixedCompletions(
		strings.Fields("GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE"), cobra.ShellCompDirectiveNoFileComp))
	cmd.Flags().StringVar(&f.client, "client", "", "the client's `IP` address, by which address lists decide")
	complete(cmd, "client", cobra.NoFileCompletions)
	complete(cmd, "header", cobra.NoFileCompletions)
	return f
}

func (f *requestFlags) request(url string) (*http.Request, error) {
	r, err := request.New(f.method, url, f.headers...)
	switch {
	case err == nil:
		if err = request.From(r, f.client); err != nil {
			err = fmt.Errorf("--client: %w", err)
		}
	case errors.Is(err, request.ErrNoHost):
		err = withHint(err, "give a whole URL, such as http://shop.example.com/cart")
	case errors.Is(err, request.ErrMethod):
		err = fmt.Errorf("--method: %w", err)
	case errors.Is(err, request.ErrHeader):
		err = fmt.Errorf("--header: %w", err)
	}
	return r, err
}
