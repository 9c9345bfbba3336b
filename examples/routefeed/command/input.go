package command

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/clientcmd"

	"k8s.io/client-go/rest"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/request"
	"github.com/routefeed/routefeed/resolve/certificates"
	"github.com/routefeed/routefeed/resolve/controllers"
	"github.com/routefeed/routefeed/source"
	"github.com/routefeed/routefeed/source/kube"
	"github.com/routefeed/routefeed/source/kube/kubeconfig"
	"github.com/routefeed/routefeed/source/manifest"
)

// Standard input, as -f takes it and as messages name it.
const (
	stdinPath = "-"
	stdinName = "<stdin>"
)

// dialectNone is the value of --dialect that names none.
const dialectNone = "none"

func (a *app) dialects() []string { return append([]string{dialectNone}, a.registry.Dialects()...) }

// An input is what the flags say to read: files, a cluster, or the sources of a
// config. A subcommand calls load for one look at it, start to follow it, or
// options to build a feed of its own. One that reads two inputs copies it.
type input struct {
	app *app

	files               []string
	kubeconfig, context string
	config              string
	namespaces          []string
	allNamespaces       bool
	selector            string
	kinds               []string
	ingressOnly         bool
	dialect             *choice
	dialectFlags        dialectFlags
	repositoryFlags
	// strict must be set by whatever serves traffic.
	strict bool
	// proves is set for the subcommands that say whether two sides are alike, and converts for the one that writes a side.
	proves, converts bool
	// manifestOptions are a subcommand's own.
	manifestOptions []manifest.Option
	// piped, if set, stands in for standard input.
	piped io.Reader

	// read says how far the files have been read.
	read *atomic.Pointer[manifest.Progress]
}

// addInput adds the input flags to a subcommand.
func (a *app) addInput(cmd *cobra.Command) *input {
	in := &input{app: a, proves: cmd.Name() == "diff" || cmd.Name() == "convert", read: &atomic.Pointer[manifest.Progress]{}}
	in.converts = cmd.Name() == "convert"
	flags := cmd.Flags()
	flags.StringArrayVarP(&in.files, "filename", "f", nil, "read this file or folder instead of a cluster; - is standard input (`PATH`, repeatable)")
	flags.StringVar(&in.kubeconfig, "kubeconfig", "", "the kubeconfig `FILE` (default $KUBECONFIG, ~/.kube/config, or the Pod's service account)")
	flags.StringVar(&in.context, "context", "", "the `NAME` of the kubeconfig context")
	addConfigFlag(cmd, &in.config, "use the adapters and resolvers of this config `FILE`, and without -f its sources")
	flags.StringSliceVarP(&in.namespaces, "namespace", "n", nil, "only the routes in these namespaces (`NAME`,...; default all)")
	flags.BoolVarP(&in.allNamespaces, "all-namespaces", "A", false, "the routes in all namespaces, even with -n")
	flags.StringVarP(&in.selector, "selector", "l", "", "only the routes whose labels match, as in team=shop,tier!=test (`SELECTOR`)")
	flags.StringSliceVar(&in.kinds, "kinds", nil, "only these kinds of route, where standard stands for the default ones (`KIND`,...; default "+strings.Join(a.defaultKinds(), ",")+")")
	flags.BoolVar(&in.ingressOnly, "ingress-only", false, "read Ingresses and nothing that they refer to, which takes the fewest rights")
	flags.BoolVar(&in.strict, "strict", false, "assume nothing about the kinds that the files do not hold")
	in.dialect = addChoice(cmd, "dialect", "", "read Ingresses and their annotations as this controller does", a.dialects()...)
	in.dialectFlags.add(cmd)
	flags.BoolP("recursive", "R", true, "folders are always read with their subfolders")
	flags.Lookup("recursive").Hidden = true // accepted for kubectl's sake

	in.addRepositoryFlags(cmd)

	complete(cmd, "filename", completeFiles("yaml", "yml", "json"))
	complete(cmd, "context", in.completeContext)
	complete(cmd, "namespace", in.completeFrom((*inventory).namespaces))
	complete(cmd, "selector", cobra.NoFileCompletions)
	complete(cmd, "kinds", a.completeKinds)
	return in
}

// options returns the sources, adapters and resolvers of the input.
func (in *input) options(m mode) ([]routefeed.Option, error) {
	assembly, err := in.assemble(in.app.env(), m)
	if err != nil {
		return nil, err
	}
	// The tools predict what each route's own controller does.
	assembly.Add(routefeed.Resolve(controllers.Gateways()))
	if kinds, _ := in.selectedKinds(); slices.Contains(kinds, "ingress") {
		assembly.Add(routefeed.Resolve(controllers.Ingresses()))
		if !in.converts { // which would write a Gateway for each group
			assembly.Add(routefeed.Resolve(controllers.ALBGroups()))
		}
		if in.proves && !in.converts {
			assembly.Add(routefeed.Resolve(controllers.OpenPaths()))
		}
	}
	// In a cluster these take more rights, which only a proof asks for unbidden.
	if in.proves || len(in.files) > 0 || !in.ingressOnly && in.config == "" {
		assembly.Add(routefeed.Resolve(controllers.Services()))
		if nginx := &in.dialectFlags.nginx; in.dialect.value == "nginx" && (nginx.ConfigMap == "" || in.proves) {
			assembly.Add(routefeed.Resolve(controllers.UnreadNginxSettings(nginx.ConfigMap, nginx.TCPServices, nginx.UDPServices)))
		} else if in.dialect.value != "nginx" && in.proves && in.config == "" {
			assembly.Add(routefeed.Resolve(controllers.UnreadNginxSettings("")))
		}
	}
	return assembly.Options()
}

// assemble starts a feed with the input. Of a config it also takes these roles.
func (in *input) assemble(env routefeed.Env, m mode, roles ...routefeed.Role) (*routefeed.Assembly, error) {
	if err := in.check(m); err != nil {
		return nil, err
	}
	assembly := in.app.registry.Assemble(env)
	roles = append(roles, routefeed.RoleAdapter, routefeed.RoleResolver)
	var err error
	switch {
	case len(in.files) > 0:
		assembly.From("files", in.fileSource(m))
		if in.config == "" && !in.ingressOnly {
			// On a cluster this would take the right to read Secrets.
			assembly.Add(routefeed.Resolve(certificates.ForManifests()))
		}
	case in.config != "":
		roles = append(roles, routefeed.RoleSource)
	}
	if in.config != "" {
		err = assembly.Load(in.config, roles...)
	} else if err = in.addKinds(assembly); err == nil && len(in.files) == 0 {
		err = in.addCluster(assembly, env.DryRun)
	}
	if err != nil {
		return assembly, err
	}
	return assembly, in.addDialect(assembly, env)
}

func (in *input) addCluster(assembly *routefeed.Assembly, dryRun bool) (err error) {
	config := &rest.Config{}
	if !dryRun {
		if config, err = kubeconfig.Load(in.kubeconfig, in.context); err != nil {
			return withHint(err, "to read manifests instead of a cluster, pass -f PATH")
		}
	}
	assembly.From("cluster", kube.New(config, kube.WithNamespaces(in.selectedNamespaces()...), kube.WithSelector(in.selector)))
	return nil
}

// check refuses flags that would have no effect.
func (in *input) check(m mode) error {
	cluster := in.kubeconfig != "" || in.context != ""
	switch {
	case slices.Contains(in.files, ""):
		return errors.New("-f: the path is empty")
	case slices.ContainsFunc(in.files, request.HasScheme):
		return withHint(errors.New("-f reads no URLs"), "pipe it in: curl -fsSL URL | routefeed ... -f -")
	case len(in.files) > 0 && cluster:
		return errors.New("-f reads files instead of a cluster: drop --kubeconfig and --context")
	case in.config != "" && (len(in.kinds) > 0 || in.ingressOnly):
		return errors.New("--config says which kinds to read: drop --kinds and --ingress-only")
	case in.config != "" && len(in.files) == 0 && (cluster || len(in.namespaces) > 0 || in.selector != ""):
		return errors.New("without -f, --config says what to read: drop --kubeconfig, --context, -n and -l")
	case m == follow && slices.Equal(in.files, []string{stdinPath}):
		return errors.New("standard input cannot be watched: pass a file or a folder to -f")
	}
	return in.validate(in.files, m)
}

func (in *input) fileSource(m mode) source.Source {
	options := []manifest.Option{
		manifest.WithNamespaces(in.selectedNamespaces()...),
		manifest.WithSelector(in.selector),
		manifest.WithProgress(func(load manifest.Progress) { in.read.Store(&load) }),
	}
	if len(in.namespaces) == 1 {
		options = append(options, manifest.WithDefaultNamespace(in.namespaces[0])) // as with kubectl apply
	}
	for i, path := range in.files {
		switch {
		case isOverlay(path):
			options = append(options, overlay(path))
		case path != stdinPath:
			options = append(options, manifest.WithPaths(splitPaths(path)...))
		case slices.Index(in.files, stdinPath) == i:
			options = append(options, manifest.WithReader(stdinName, cmp.Or(in.piped, in.app.stdin)))
		}
	}
	if !in.strict {
		options = append(options, manifest.WithPartial())
	}
	if m == follow {
		options = append(options, manifest.WithWatch())
	}
	return manifest.New(slices.Concat(options, in.sourceOptions(in.files), in.manifestOptions)...)
}

// splitPaths reads a.yaml,b.yaml as kubectl does, unless a file has that name.
func splitPaths(value string) []string {
	if exists(value) {
		return []string{value}
	}
	return strings.Split(value, ",")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (in *input) selectedNamespaces() []string {
	if in.allNamespaces {
		return nil
	}
	return in.namespaces
}

// describe names the input and what narrows it, to follow the word "in".
func (in *input) describe() string {
	text := "the cluster"
	switch {
	case slices.Equal(in.files, []string{stdinPath}):
		text = "standard input"
	case len(in.files) > 0:
		text = some(in.files)
	case in.context != "":
		text = "the cluster of " + in.context
	case in.config != "":
		text = "the sources of " + in.config
	}
	var narrowed []string
	if namespaces := in.selectedNamespaces(); len(namespaces) > 0 {
		narrowed = append(narrowed, "-n "+strings.Join(namespaces, ","))
	}
	if in.selector != "" {
		narrowed = append(narrowed, "-l "+in.selector)
	}
	if len(in.kinds) > 0 {
		narrowed = append(narrowed, "--kinds "+strings.Join(in.kinds, ","))
	}
	if len(narrowed) > 0 {
		text += fmt.Sprintf(" (with %s)", strings.Join(narrowed, " "))
	}
	return text
}

// advise adds to a permission error the flags that need fewer rights.
func (in *input) advise(err error) error {
	namespaces := in.selectedNamespaces()
	switch {
	case !apierrors.IsForbidden(err) || in.config != "" || in.ingressOnly && len(namespaces) > 0:
		return err
	case len(namespaces) == 0:
		namespaces = []string{"NAMESPACE"}
	}
	return withHint(err, "with rights to one namespace's Ingresses alone, pass -n "+namespaces[0]+" --ingress-only")
}

func (in *input) completeContext(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules, rules.WarnIfAllMissing = in.kubeconfig, nil, false
	config, err := rules.Load()
	if err != nil {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return offer(slices.Sorted(maps.Keys(config.Contexts)), typed), cobra.ShellCompDirectiveNoFileComp
}
