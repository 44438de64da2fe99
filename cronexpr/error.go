package cronexpr

import "fmt"

// Error says why an expression was refused. Every error from this package's
// parsers is an *Error.
type Error struct {
	// Expr is the text as it was given.
	Expr string
	// Field is "second", "minute", "hour", "day of month", "month", "weekday",
	// "year" or "zone", or empty when no single one is at fault.
	Field string
	// Reason gives the field, the value, the rule and, where there is one, a remedy.
	Reason string
}

// Error returns the expression, shortened if it is over the length limit, and the reason.
func (e *Error) Error() string {
	if len(e.Expr) > maxLength {
		return fmt.Sprintf("cronexpr: %.40q...: %s", e.Expr, e.Reason)
	}
	return fmt.Sprintf("cronexpr: %q: %s", e.Expr, e.Reason)
}

// errorf reports a fault of the expression as a whole. Dialect.Parse fills in Expr.
func errorf(format string, args ...any) *Error {
	return &Error{Reason: fmt.Sprintf(format, args...)}
}

// errorf reports a fault of one field, in a sentence that starts with its name.
func (f *field) errorf(format string, args ...any) *Error {
	return &Error{Field: f.name, Reason: f.name + " " + fmt.Sprintf(format, args...)}
}
