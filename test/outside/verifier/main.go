// Command verifier judges claims about a ledger with Go's own log packages.
// It reads one JSON file, and prints "ok" or an objection for each claim in it.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"github.com/gowebpki/jcs"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

type claim struct {
	Kind string
	// The tree is that of Checkpoint if there is one, or else the first Size records.
	Checkpoint string
	Verifiers  []string
	Size       int64
	Index      int64 // of an inclusion
	From       int64 // of a consistency
	Hashes     []tlog.Hash
}

// ledger is the tree that tlog builds from the records alone.
type ledger struct {
	size   int64
	stored []tlog.Hash
}

func (l *ledger) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	var hashes []tlog.Hash
	for _, index := range indexes {
		if index >= int64(len(l.stored)) {
			return nil, errors.New("too few records")
		}
		hashes = append(hashes, l.stored[index])
	}
	return hashes, nil
}

func (l *ledger) add(record []byte) {
	l.stored = append(l.stored, must(tlog.StoredHashes(l.size, must(jcs.Transform(record)), l))...)
	l.size++
}

// open parses the text itself, as tlog.ParseTree knows only the origin of Go's own log.
func open(checkpoint string, keys []string) (tlog.Tree, error) {
	var verifiers []note.Verifier
	for _, key := range keys {
		verifiers = append(verifiers, must(note.NewVerifier(key)))
	}
	opened, err := note.Open([]byte(checkpoint), note.VerifierList(verifiers...))
	if err != nil {
		return tlog.Tree{}, err
	}
	lines := strings.Split(opened.Text, "\n")
	if len(lines) != 4 || lines[0] != opened.Sigs[0].Name {
		return tlog.Tree{}, errors.New("not a checkpoint of its signer")
	}
	size, sizeErr := strconv.ParseInt(lines[1], 10, 64)
	root, rootErr := tlog.ParseHash(lines[2])
	return tlog.Tree{N: size, Hash: root}, errors.Join(sizeErr, rootErr)
}

func (l *ledger) treeOf(c claim) (tlog.Tree, error) {
	if c.Checkpoint != "" {
		return open(c.Checkpoint, c.Verifiers)
	}
	root, err := tlog.TreeHash(c.Size, l)
	return tlog.Tree{N: c.Size, Hash: root}, err
}

func (l *ledger) judge(c claim) error {
	tree, err := l.treeOf(c)
	if err != nil {
		return err
	}
	switch c.Kind {
	case "root":
		if must(tlog.TreeHash(tree.N, l)) != tree.Hash {
			return errors.New("the records have another root")
		}
		return nil
	case "inclusion":
		leaf := l.stored[tlog.StoredHashIndex(0, c.Index)]
		return tlog.CheckRecord(c.Hashes, tree.N, tree.Hash, c.Index, leaf)
	case "consistency":
		return tlog.CheckTree(c.Hashes, tree.N, tree.Hash, c.From, must(tlog.TreeHash(c.From, l)))
	}
	panic(fmt.Sprintf("no claim is of kind %q", c.Kind))
}

func main() {
	var input struct {
		Records []json.RawMessage
		Claims  []claim
	}
	if err := json.Unmarshal(must(os.ReadFile(os.Args[1])), &input); err != nil {
		log.Fatal(err)
	}
	var l ledger
	for _, record := range input.Records {
		l.add(record)
	}
	for _, c := range input.Claims {
		if err := l.judge(c); err != nil {
			fmt.Printf("%q\n", err)
		} else {
			fmt.Println(`"ok"`)
		}
	}
}

// must ends the run, so that a broken input never counts as a refusal.
func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
