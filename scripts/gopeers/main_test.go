package main

import "testing"

func TestEveryPeerGivesTheLibrarysResult(t *testing.T) {
	for peer, entries := range peers {
		for name, enter := range entries {
			if !isRight(name, enter) {
				t.Errorf("%s gives another result for %s", peer, name)
			}
		}
	}
}
