package core

// The public types are declared here, so that their fields show in the documentation and no internal one leaks.
// A flat type converts by itself, and the compiler checks that its fields agree. A test checks the nested ones.

// convertAll keeps nil and empty apart, as JSON does.
func convertAll[From, To any](all []From, convert func(From) To) []To {
	if all == nil {
		return nil
	}
	converted := make([]To, len(all))
	for i, each := range all {
		converted[i] = convert(each)
	}
	return converted
}
