package effect

// A RestrictedHost knows a call's [Request.Restriction], which is that of the latest attempt once a reload has adopted the
// call. The Host of every live call is one.
type RestrictedHost interface {
	Host
	Restriction() Restriction
}
