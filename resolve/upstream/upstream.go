// Package upstream attaches the settings of ApisixUpstream objects to backends,
// as a typed [Policy].
package upstream
