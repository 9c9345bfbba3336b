package command

import (
	"context"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/routefeed/routefeed/internal/match/hostname"
	"github.com/routefeed/routefeed/internal/term"
	"github.com/routefeed/routefeed/source"
)

// completionTimeout bounds how long a shell waits on a key press.
const completionTimeout = 5 * time.Second

// complete sets how a shell completes the value of a flag, which must exist.
func complete(cmd *cobra.Command, flag string, values cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(flag, values); err != nil {
		panic(err)
	}
}

func completeFiles(extensions ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(extensions, cobra.ShellCompDirectiveFilterFileExt)
}

// completeFrom offers values from the input that the other flags name.
func (in *input) completeFrom(values func(*inventory) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		if slices.Contains(in.files, stdinPath) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		in.app.stderr = term.New(io.Discard)
		all, err := in.load(ctx)
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return offer(values(all), typed), cobra.ShellCompDirectiveNoFileComp
	}
}

// offer keeps the values that continue what is typed. Some shells expand the
// words that they are offered, so it drops those that a shell would act on.
func offer(values []string, typed string) []string {
	return slices.DeleteFunc(values, func(value string) bool {
		return !strings.HasPrefix(value, typed) || term.Safe(value) != value || strings.ContainsAny(value, " \"$&'()*;<>?[\\]`{|}!")
	})
}

// completeURL offers the hosts and paths of the routes.
func (in *input) completeURL(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	urls, directive := in.completeFrom(func(all *inventory) []string {
		return all.distinct(func(route *source.IngressValues) string {
			if route.Host == "" || hostname.IsWildcard(route.Host) || route.PathType == source.PathRegexp {
				return ""
			}
			if route.Stream != nil {
				return route.String()
			}
			if e := route.Entry; e != nil && e.Listener != nil && e.Listener.Protocol == source.HTTPS {
				return "https://" + route.Host + route.Path
			}
			return "http://" + route.Host + route.Path
		})
	})(cmd, args, typed)
	return urls, directive | cobra.ShellCompDirectiveNoSpace
}

func (all *inventory) namespaces() []string {
	return all.distinct(func(route *source.IngressValues) string { return route.Origin.Namespace })
}
