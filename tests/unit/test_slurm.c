#include "slurm/command.h"
#include "slurm/controller.h"
#include "slurm/resume_file.h"
#include "slurm/site.h"
#include "support.h"

static const char table[] = "idle+cloud+powered_down@x@n[1-2]@x@Unknown@x@none@x@\n"
                            "DOWN+Cloud+novel@x@n3@x@1700000000@x@a|b=\"c\"\nd@x@\n";

static void test_snapshot(void)
{
    g_autoptr(GPtrArray) cells = slurm_parse_table(table, "@x@", 4, NULL);
    g_autoptr(Snapshot) snapshot = slurm_parse_nodes(cells, NULL);
    const Node *down = snapshot_find(snapshot, "n3");

    g_assert_cmpint(node_power(snapshot_find(snapshot, "n2")), ==, POWER_OFF);
    g_assert_null(snapshot_find(snapshot, "n2")->reason);
    g_assert_cmpuint(down->flags, ==, NODE_DOWN);
    g_assert_cmpstr(down->reason, ==, "a|b=\"c\"\nd");
    g_assert_cmpint(down->reason_ms, ==, 1700000000 * SECOND_MS);
    g_assert_cmpint(node_power(snapshot_find(snapshot, "n4")), ==, POWER_UNKNOWN);
}

static const struct reason_case {
    const char *name, *state, *reason;
    CauseCode cause;
} appended_reasons[] = {
    { "to-ours", "down", "slurmburst: paused by teardown : ResumeTimeout reached",
      CAUSE_RESUME_TIMEOUT },
    { "to-its-own", "down", "Not responding : Not responding", CAUSE_NOT_RESPONDING },
    { "to-a-drain-that-ended", "down", "by hand : Not responding", CAUSE_NOT_RESPONDING },
    { "to-a-drain", "down+drain", "by hand : Not responding", CAUSE_NONE },
    { "to-our-drain", "down+drain", "slurmburst: paused by teardown : Not responding",
      CAUSE_TEARDOWN },
    { "by-the-administrator", "down", "ticket 7 : Prolog error", CAUSE_NONE },
};

static void test_appended_reason(const void *data)
{
    const struct reason_case *c = data;
    g_autofree char *row = g_strdup_printf("%s@x@n1@x@0@x@%s@x@\n", c->state, c->reason);
    g_autoptr(GPtrArray) cells = slurm_parse_table(row, "@x@", 4, NULL);
    g_autoptr(Snapshot) snapshot = slurm_parse_nodes(cells, NULL);

    g_assert_cmpint(node_cause(snapshot_find(snapshot, "n1")), ==, c->cause);
}

static void test_rows_share_a_limit(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) cells = slurm_parse_table(
        "idle@x@n1@x@0@x@none@x@\nidle@x@r[1-8]n[1-62500]@x@0@x@none@x@\n", "@x@", 4, NULL);
    g_autoptr(Snapshot) snapshot = slurm_parse_nodes(cells, &error);

    g_assert_null(snapshot);
    g_assert_nonnull(strstr(error->message, "500000 names"));
}

static void test_cut_table(void)
{
    gsize first_row = strchr(table, '\n') + 1 - table;

    for (gsize length = 1; length < strlen(table); length++) {
        g_autofree char *cut = g_strndup(table, length);
        g_autoptr(GPtrArray) cells = slurm_parse_table(cut, "@x@", 4, NULL);

        g_assert_true((cells != NULL) == (length == first_row));
    }
}

static const struct resume_case {
    const char *name, *text, *jobs_of_n1, *jobs_of_n2;
} resume_cases[] = {
    { "22.05",
      "{'all_nodes':'n[1-2]','jobs':[{'job_id':7,'nodes':'n[1-2]'},{'job_id':8,'nodes':'n2'}]}",
      "7", "7,8" },
    { "23.02",
      "{'all_nodes_resume':'n2','jobs':[{'extra':null,'job_id':7,'features':null,"
      "'nodes_alloc':'n[1-2]','nodes_resume':'n2','oversubscribe':'OK','partition':'p'}]}",
      "7", "7" },
    { "manual-power-up", "{'all_nodes':'n1','jobs':[]}", NULL, NULL },
};

static void test_resume_file(const void *data)
{
    const struct resume_case *c = data;
    g_autofree char *text = requote(c->text);
    g_autoptr(Jobs) jobs = resume_file_parse(text, strlen(text), NULL);
    g_autofree char *first = jobs_ids(jobs, "n1"), *second = jobs_ids(jobs, "n2");

    g_assert_cmpstr(first, ==, c->jobs_of_n1);
    g_assert_cmpstr(second, ==, c->jobs_of_n2);
    g_assert_null(resume_file_parse(text, strlen(text) - 1, NULL));
}

static void test_site(void)
{
    g_autoptr(Site) site =
        site_read("/etc/x/slurm.conf",
                  "clustername = one # comment\r\n\r\nSlurmctldHost=a(10.0.0.1)\n"
                  "SlurmctldHost=b\nClusterName=\"two\"\n"
                  "PartitionName=p \\\r\n  SuspendTime=5 Nodes=n1\n"
                  "include cloud.conf\n",
                  "cloud.conf", NULL);

    g_assert_cmpstr(site_setting(site, "ClusterName"), ==, "two");
    g_assert_cmpstr(site_first_controller(site), ==, "a(10.0.0.1)");
    g_assert_null(site_setting(site, "SuspendTime"));
    g_assert_cmpstr(site_line_value(site->lines->pdata[4], "nodes"), ==, "n1");
    g_assert_cmpstr(((const SiteLine *)site->includes->pdata[0])->where, ==, "/etc/x/slurm.conf:8");
}

static void test_owner(void)
{
    g_autofree char *plain = slurm_controller_tag("hpc", "ctl", NULL);
    g_autofree char *addressed = slurm_controller_tag("HPC", "ctl(10.0.0.1)", NULL);
    g_autofree char *dotted = slurm_controller_tag("a.b", "c", NULL);
    g_autofree char *dashed = slurm_controller_tag("a", "b-c", NULL);
    g_autofree char *here = slurm_controller_tag("hpc", "ctl", "10.0.0.1");
    g_autofree char *there = slurm_controller_tag("hpc", "ctl", "10.9.0.1");

    /* It is on machines' tags, so it may never change. */
    g_assert_cmpstr(plain, ==, "hpc-ctl-8709d8");
    g_assert_cmpstr(addressed, ==, plain);
    g_assert_cmpstr(dotted, !=, dashed);
    g_assert_cmpstr(here, !=, there);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/slurm/snapshot", test_snapshot);
    g_test_add_func("/slurm/rows-share-a-limit", test_rows_share_a_limit);
    g_test_add_func("/slurm/cut-table", test_cut_table);
    g_test_add_func("/slurm/site", test_site);
    g_test_add_func("/slurm/owner", test_owner);
    ADD_CASES("/slurm/reason-appended/", appended_reasons, test_appended_reason);
    ADD_CASES("/slurm/resume-file/", resume_cases, test_resume_file);
    return g_test_run();
}
