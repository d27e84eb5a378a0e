// Package catalog holds what is known of each counter name: its group, width,
// unit, meaning and remedy. Help strings, check, top and the counter reference
// all come from it, so a new name is one line here.
//
// A name that is not in the catalogue is still read and exported.
package catalog
