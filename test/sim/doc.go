// Package sim is a seeded simulation of the library. From one seed it makes a
// controller, a cloud and a world, runs them in virtual time, and judges them by
// the library's promise alone. docs/simulation.md is its manual.
package sim
