package scheduler

import (
	"encoding/json"
	"flag"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type policyConfig struct {
	Overlap Overlap
	Misfire Misfire
}

func TestPoliciesHaveTextForms(t *testing.T) {
	for text, config := range map[string]policyConfig{
		`{"Overlap":"wait","Misfire":"runOnce"}`: {OverlapWait, MisfireRunOnce},
		`{"Overlap":"skip","Misfire":"runAll"}`:  {OverlapSkip, MisfireRunAll},
		`{"Overlap":"replace","Misfire":"skip"}`: {OverlapReplace, MisfireSkip},
	} {
		written, err := json.Marshal(config)
		require.NoError(t, err)
		assert.JSONEq(t, text, string(written))
		var read policyConfig
		require.NoError(t, json.Unmarshal(written, &read))
		assert.Equal(t, config, read)
	}
	assert.Equal(t, "replace runAll Overlap(7) Misfire(-1)", fmt.Sprint(OverlapReplace, MisfireRunAll, Overlap(7), Misfire(-1)))
	_, err := Overlap(7).MarshalText()
	require.ErrorContains(t, err, "7 is not OverlapWait")

	var misfire Misfire
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.TextVar(&misfire, "misfire", MisfireRunOnce, "")
	require.NoError(t, flags.Parse([]string{"-misfire", "RUN_ALL"}))
	assert.Equal(t, MisfireRunAll, misfire)
	require.ErrorContains(t, misfire.UnmarshalText([]byte("later")), `"later" is not runOnce, runAll or skip`)
}

func TestPoliciesAreReadFromJSONNumbers(t *testing.T) {
	config := policyConfig{Misfire: MisfireSkip}
	require.NoError(t, json.Unmarshal([]byte(`{"Overlap": 2, "Misfire": null}`), &config))
	assert.Equal(t, policyConfig{OverlapReplace, MisfireSkip}, config)
	require.Error(t, json.Unmarshal([]byte(`{"Overlap": true}`), &config))
}

func TestPoliciesAreReadFromJSONStringsWithEscapes(t *testing.T) {
	var config policyConfig
	require.NoError(t, json.Unmarshal([]byte(`{"Overlap": "\u0073kip", "Misfire": "runAll\n"}`), &config))
	assert.Equal(t, policyConfig{OverlapSkip, MisfireRunAll}, config)
	require.Error(t, config.Overlap.UnmarshalJSON([]byte(`"skip`)))
}
