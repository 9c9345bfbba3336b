package plugins

import (
	"crypto/tls"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/go-multierror"

	"github.com/routefeed/routefeed"
	"github.com/routefeed/routefeed/internal/credential"
	"github.com/routefeed/routefeed/sink"
	valkeysink "github.com/routefeed/routefeed/sink/valkey"
	"github.com/routefeed/routefeed/source"
	valkeysource "github.com/routefeed/routefeed/source/valkey"
)

// valkeyConfig has the keys of the source, which the sink has too.
type valkeyConfig struct {
	URL          string `json:"url" doc:"the server, as valkey://HOST[:PORT][/DATABASE], or valkeys:// for TLS (required)"`
	Feed         string `json:"feed" doc:"the name of the feed among others on the server; by default \"default\""`
	User         string `json:"user" doc:"the user to log in as; by default the server's default user"`
	UserFile     string `json:"userFile" doc:"the file that holds the user, in place of user"`
	UserEnv      string `json:"userEnv" doc:"the environment variable that holds the user, in place of user"`
	PasswordFile string `json:"passwordFile" doc:"the file that holds the password; read for each connection"`
	PasswordEnv  string `json:"passwordEnv" doc:"the environment variable that holds it, in place of passwordFile"`
	CAFile       string `json:"caFile" doc:"the certificates to trust with TLS, as PEM; by default the system's"`
	CertFile     string `json:"certFile" doc:"the client certificate to show, as PEM; read for each connection"`
	KeyFile      string `json:"keyFile" doc:"the key of that certificate"`
}

type valkeySinkConfig struct {
	valkeyConfig
	Heartbeat time.Duration `json:"heartbeat" doc:"how often to check the server and tell the readers so; ten missed beats end the publisher's hold; by default 1s"`
	TakeOver  bool          `json:"takeOver" doc:"delete the records that other sources or settings published and these leave out; set it for one start"`
}

func registerValkeySource(r *routefeed.Registry) error {
	return routefeed.RegisterSource(r, "valkey", "Follows a feed that another routefeed publishes in Valkey or Redis.", buildValkeySource)
}

func registerValkeySink(r *routefeed.Registry) error {
	return routefeed.RegisterSink(r, "valkey", "Publishes the feed in Valkey or Redis, for readers without access to a cluster.", buildValkeySink)
}

func buildValkeySource(env *routefeed.Env, c valkeyConfig) (source.Source, error) {
	login, loginErr := c.login(env)
	secure, tlsErr := c.tls(env)
	s, err := valkeysource.New(c.URL, valkeysource.WithFeed(c.Feed), valkeysource.WithLogin(login), valkeysource.WithTLS(secure))
	return s, multierror.Append(err, loginErr, tlsErr).ErrorOrNil()
}

func buildValkeySink(env *routefeed.Env, c valkeySinkConfig) (sink.Sink, error) {
	login, loginErr := c.login(env)
	secure, tlsErr := c.tls(env)
	options := []valkeysink.Option{valkeysink.WithFeed(c.Feed), valkeysink.WithLogin(login), valkeysink.WithTLS(secure)}
	if c.Heartbeat != 0 {
		options = append(options, valkeysink.WithHeartbeat(c.Heartbeat))
	}
	if c.TakeOver {
		options = append(options, valkeysink.WithTakeOver())
	}
	s, err := valkeysink.New(c.URL, options...)
	return s, multierror.Append(err, loginErr, tlsErr).ErrorOrNil()
}

// login returns nil if the config has no password.
func (c valkeyConfig) login(env *routefeed.Env) (func() (user, password string, err error), error) {
	users, passwords := credentialsIn(env, "user", c.UserFile, c.UserEnv), credentialsIn(env, "password", c.PasswordFile, c.PasswordEnv)
	if c.User != "" {
		users = append(users, func() (string, error) { return c.User, nil })
	}
	switch {
	case len(users) > 1:
		return nil, errors.New("set only one of user, userFile and userEnv")
	case len(passwords) > 1:
		return nil, errors.New("set only one of passwordFile and passwordEnv")
	case len(passwords) < len(users):
		return nil, errors.New("a user needs passwordFile or passwordEnv")
	case len(passwords) == 0:
		return nil, nil
	}
	login := func() (user, password string, err error) {
		if password, err = passwords[0](); err == nil && len(users) > 0 {
			user, err = users[0]()
		}
		return user, password, err
	}
	if env.DryRun {
		return login, nil
	}
	_, _, err := login()
	return login, err
}

// credentialsIn returns a function for each of the keys NAMEFile and NAMEEnv that is set.
func credentialsIn(env *routefeed.Env, name, file, variable string) (all []func() (string, error)) {
	add := func(key string, get func() (string, error)) {
		all = append(all, func() (string, error) {
			value, err := credential.Read(get)
			if err != nil {
				return "", fmt.Errorf("%s: get the %s: %w", key, name, err)
			}
			return value, nil
		})
	}
	if file != "" {
		add(name+"File", credential.FromFile(env.Path(file)))
	}
	if variable != "" {
		add(name+"Env", credential.FromEnv(variable))
	}
	return all
}

// tls returns nil if the config has no key for TLS.
func (c valkeyConfig) tls(env *routefeed.Env) (*tls.Config, error) {
	config := &tls.Config{}
	switch {
	case c.CAFile == "" && c.CertFile == "" && c.KeyFile == "":
		return nil, nil
	case (c.CertFile == "") != (c.KeyFile == ""):
		return config, errors.New("set both certFile and keyFile, or neither")
	case env.DryRun:
		return config, nil
	}
	var err error
	if c.CAFile != "" {
		if config.RootCAs, err = loadRoots(env.Path(c.CAFile)); err != nil {
			return config, fmt.Errorf("caFile: %w", err)
		}
	}
	if c.CertFile != "" {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(env.Path(c.CertFile), env.Path(c.KeyFile))
			if err != nil {
				return nil, fmt.Errorf("certFile: %w", err)
			}
			return &pair, nil
		}
		_, err = config.GetClientCertificate(nil)
	}
	return config, err
}
