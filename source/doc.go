// Package source defines what a routing feed carries and where it comes from.
//
// A [Source] streams Kubernetes objects. An [Adapter] turns one object into a
// [Draft]. The feed itself is a set of keyed, immutable items: routes
// ([IngressValues]), the doors that they are served through ([Entry]), the
// endpoints behind them ([Backend]), and any [Item] that a plugin adds.
package source
