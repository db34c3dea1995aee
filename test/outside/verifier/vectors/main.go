// Command vectors prints Certificate Transparency's RFC 6962 test tree as JSON.
package main

import (
	"encoding/json"
	"log"
	"os"

	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"
)

type proof struct {
	At     uint64   `json:"at"`
	Size   uint64   `json:"size"`
	Hashes [][]byte `json:"hashes"`
}

func main() {
	tree := testonly.New(rfc6962.DefaultHasher)
	tree.AppendData(testonly.LeafInputs()...)
	all := func(first uint64, prove func(at, size uint64) ([][]byte, error)) (proofs []proof) {
		for size := uint64(1); size <= tree.Size(); size++ {
			for at := first; at < size+first; at++ {
				hashes, err := prove(at, size)
				if err != nil {
					log.Fatal(err)
				}
				proofs = append(proofs, proof{at, size, append([][]byte{}, hashes...)})
			}
		}
		return proofs
	}
	err := json.NewEncoder(os.Stdout).Encode(map[string]any{
		"leaves":      testonly.LeafInputs(),
		"roots":       testonly.RootHashes(),
		"inclusion":   all(0, tree.InclusionProof),
		"consistency": all(1, tree.ConsistencyProof),
	})
	if err != nil {
		log.Fatal(err)
	}
}
