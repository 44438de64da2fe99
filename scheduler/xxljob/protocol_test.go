package xxljob

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	if dir := os.Getenv(childDirVariable); dir != "" {
		runChildExecutor(dir)
	}
	goleak.VerifyTestMain(m)
}

func TestEveryAdminVersionOverLoopback(t *testing.T) {
	for _, d := range dialects {
		for _, adminVersion := range []string{"", d.version} {
			t.Run(fmt.Sprintf("%s AdminVersion=%s", d.version, adminVersion), func(t *testing.T) {
				mux := http.NewServeMux()
				server := httptest.NewServer(mux)
				t.Cleanup(server.Close)
				address := server.URL + "/mounted/here/"
				r := newFixture(t, setup{dialect: d, config: Config{
					Admins: []string{server.URL + d.prefix + "/"}, Address: address, AdminVersion: adminVersion,
					Client: &http.Client{Transport: server.Client().Transport, Timeout: realTimeLimit},
				}})
				r.client = server.Client()
				mux.Handle("/", r.admin)
				mux.Handle("/mounted/here/", r.Executor)
				r.handle("echo", func(_ context.Context, run Run) error {
					run.Log.Debug(run.Param)
					return fmt.Errorf("job %d, run %d, shard %d of %d: %s", run.JobID, run.LogID, run.Shard, run.Shards, run.Param)
				})

				require.NoError(t, r.Start())
				require.True(t, locked(r.admin, func() bool { return r.admin.registry[address] }))
				beat, _ := r.send("beat", d.beatBody)
				require.Equal(t, success, beat)

				r.run(1, "ok")
				require.Equal(t, success, r.await(1))

				const big = 1<<53 + 1
				r.run(big, "echo", "jobId", 7, "executorParams", "<i>结算</i>", "broadcastIndex", 2, "broadcastTotal", 3, "unknown", object{})
				require.Equal(t, failure("job 7, run 9007199254740993, shard 2 of 3: &lt;i&gt;结算&lt;/i&gt;"), r.await(big))
				shown := "msg=<i>结算</i>\n"
				if d.escapesLogs && adminVersion == "" {
					shown = "msg=&lt;i&gt;结算&lt;/i&gt;\n"
				}
				require.Contains(t, r.page(big, 1).Content, shown)

				r.run(2, "sleep", "executorParams", "1h")
				require.Equal(t, 500, r.call("idleBeat", object{"jobId": 1}).code)
				require.Equal(t, success, r.call("idleBeat", object{"jobId": 2}))
				require.Equal(t, success, r.call("kill", object{"jobId": 1}))
				require.Equal(t, failure("killed by the admin"), r.await(2))
				require.Equal(t, success, r.call("idleBeat", object{"jobId": 1}))
				require.Equal(t, success, r.call("kill", object{"jobId": 1}))

				require.NoError(t, r.Shutdown(t.Context()))
				require.False(t, locked(r.admin, func() bool { return r.admin.registry[address] }))
				require.Len(t, r.admin.stored(), 3)
			})
		}
	}
}

func TestEveryRouteChecksTheToken(t *testing.T) {
	inVirtualTime(t, setup{}, func(t *testing.T, r *fixture) {
		r.run(1, "sleep", "executorParams", "1h")
		for _, route := range []string{"beat", "idleBeat", "run", "trigger", "kill", "log", "other"} {
			for _, wrong := range []string{"", "s3cre", "s3cret2", "S3CRET", "default_token"} {
				reply, page := r.send(route, encode(t, runOf(1, "ok")), func(req *http.Request) { req.Header.Set(tokenHeader, wrong) })
				require.Equal(t, failure("the access token is wrong"), reply)
				require.Nil(t, page)
			}
		}
		reply, _ := r.send("kill", `{"jobId":1}`, func(req *http.Request) { req.Header.Set(appNameHeader, "other") })
		require.Equal(t, failure("this executor does not serve the app &#34;other&#34;"), reply)
		r.expect(nil)
	})
}

func TestAnAllowedWeakToken(t *testing.T) {
	for weak, want := range map[string]int{"": 200, "default_token": 500} {
		inVirtualTime(t, setup{config: Config{Token: weak, AllowWeakToken: true}}, func(t *testing.T, r *fixture) {
			require.Equal(t, want, r.call("beat", nil).code, "called with another token")
			r.hosts["admin"] = http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
				r.logger.Info(fmt.Sprint("header ", req.Header.Values(tokenHeader), len(req.Header.Values(tokenHeader))))
			})
			require.NoError(t, r.Start())
			require.Contains(t, r.logged.String(), "header ["+weak+"] 1", "3.3.0 wants the header even when it is empty")
		})
	}
}

func TestMalformedRequestsGetAFailureEnvelope(t *testing.T) {
	inVirtualTime(t, setup{}, func(t *testing.T, r *fixture) {
		for _, route := range []string{"idleBeat", "run", "trigger", "kill", "log"} {
			for _, body := range []string{
				"", "null", "{}", "[]", `""`, "{", "\xff", `{"jobId":1,"logId":1}x`, strings.Repeat("[", 1e5),
				`{"jobId":"../x","logId":"../../x"}`, `{"jobId":4294967297,"logId":1e30}`,
			} {
				reply, _ := r.send(route, body)
				require.Equal(t, 500, reply.code, "%s %.40s", route, body)
				require.Contains(t, reply.msg, "malformed request")
			}
		}
		for want, reply := range map[string]outcome{
			"no positive logId":    r.offer(-1, "ok"),
			"shard 2 of 2":         r.offer(1, "ok", "broadcastIndex", 2, "broadcastTotal", 2),
			"&lt;b&gt;&#34; not f": r.offer(1, "<b>"),
			"xxx...":               r.offer(1, strings.Repeat("x", 1e5)),
			"unknown GLUE type":    r.offer(1, "ok", "glueType", "../x"),
			"needs a JVM":          r.offer(1, "", "glueType", "GLUE_GROOVY"),
			"only with AllowScrip": r.offer(1, "", "glueType", "GLUE_SHELL", "glueSource", "true"),
			"too large":            r.offer(1, "ok", "executorParams", strings.Repeat("x", maxBody)),
			"no route":             r.call("Beat", nil),
		} {
			require.Equal(t, 500, reply.code, want)
			require.Contains(t, reply.msg, want)
		}
		reply, _ := r.send("beat", "", func(req *http.Request) { req.Method = http.MethodGet })
		require.Equal(t, failure("the method must be POST"), reply)

		r.expect(nil)
		requireEmptyDir(t, string(r.outbox.spool))
		requireEmptyDir(t, string(r.logs))
	})
}

func requireEmptyDir(t *testing.T, dir string) {
	t.Helper()
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, files)
}

func TestAbsentFieldsMeanOneShardAndNoTimeout(t *testing.T) {
	inVirtualTime(t, setup{}, func(_ *testing.T, r *fixture) {
		r.handle(" shard\t", func(ctx context.Context, run Run) error {
			_, limited := ctx.Deadline()
			return fmt.Errorf("%d/%d %v", run.Shard, run.Shards, limited)
		})
		r.run(1, "shard ", "broadcastIndex", nil, "broadcastTotal", nil, "executorBlockStrategy", nil, "executorTimeout", -1)
		r.expect(map[int64]outcome{1: failure("0/1 false")})
	})
}

func TestALongMessageIsCutBetweenEscapes(t *testing.T) {
	inVirtualTime(t, setup{}, func(_ *testing.T, r *fixture) {
		r.handle("long", func(context.Context, Run) error { return errors.New(strings.Repeat("<错", 1e4)) })
		r.run(1, "long")
		r.expect(map[int64]outcome{1: failure(strings.Repeat("&lt;错", 2142) + "...")})
	})
}

func TestHeartbeatGoesOnWhateverTheSchedulerAndAdminDo(t *testing.T) {
	inVirtualTime(t, setup{}, func(t *testing.T, r *fixture) {
		require.NoError(t, r.scheduler.Shutdown(t.Context()))
		r.admin.setDown(true)
		require.NoError(t, r.Start())
		require.Contains(t, r.logged.String(), "HTTP status 404")
		r.admin.setDown(false)

		time.Sleep(time.Minute - 1)
		require.Equal(t, "registry registry", r.admin.seen())
		time.Sleep(time.Nanosecond)
		synctest.Wait()
		require.Equal(t, "registry registry registry", r.admin.seen())

		require.NoError(t, r.Shutdown(t.Context()))
		time.Sleep(time.Hour)
		require.Equal(t, "registry registry registry registryRemove", r.admin.seen())
	})
}

var silent = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

func TestAdminsAreTriedInOrder(t *testing.T) {
	admins := []string{"http://u:hunter2@gone, http://silent,http://u:hunter2@refusing", "http://page", "http://moved", " http://admin/ ", "http://spare"}
	inVirtualTime(t, setup{config: Config{Admins: admins}}, func(t *testing.T, r *fixture) {
		spare := newAdmin(t, v34)
		r.hosts["spare"], r.hosts["silent"] = spare, silent
		r.hosts["refusing"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"code":500,"msg":"no"}`) })
		r.hosts["page"] = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>") })
		r.hosts["moved"] = http.RedirectHandler("http://spare/api/registry", http.StatusTemporaryRedirect)

		began := time.Now()
		require.NoError(t, r.Start())
		require.Equal(t, 3*time.Second, time.Since(began))
		r.run(1, "ok")
		time.Sleep(3 * time.Second)
		r.expect(map[int64]outcome{1: success})
		require.Empty(t, spare.seen())

		r.admin.setDown(true)
		spare.setDown(true)
		require.NoError(t, r.Shutdown(t.Context()))
		require.Equal(t, "registryRemove", spare.seen())
		require.Contains(t, r.logged.String(), "refused with code 500: no")
		require.NotContains(t, r.logged.String(), "hunter2")
		require.NotContains(t, r.logged.String(), token)
	})
}
