"""One configuration and one partition, over several clouds."""
from fakes import FAKES
from lab.scenes import SMALL, sync_until_clean


def test_one_job_spans_all_three_clouds(lab):
    fakes = {kind: fake(lab) for kind, fake in FAKES.items()}
    lab.start(clouds={kind: fake.account() for kind, fake in fakes.items()},
              nodesets={kind: {"max": 1, "shape": SMALL, "idle": "2s",
                               "offers": {"cloud": kind, **fake.offer()}}
                        for kind, fake in fakes.items()})
    job = lab.submit("srun hostname", "-N3", "-o", "out")
    lab.wait_job(job, "COMPLETED")
    assert sorted((lab.work / "out").read_text().split()) == ["azure-1", "ec2-1", "gce-1"]
    for fake in fakes.values():
        sync_until_clean(fake)
