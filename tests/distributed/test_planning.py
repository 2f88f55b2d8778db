"""Partitions, hosts files, and what is refused before any process starts."""

from types import SimpleNamespace

import numpy as np
import pytest

import dglkepa
from benchmarks.graphs import communities
from dglkepa import InputError
from dglkepa.data.sources import read_facts
from dglkepa.distributed import hosts, region
from dglkepa.distributed.hosts import Host, own_place, read_hosts
from dglkepa.distributed.partition import Partition
from dglkepa.sampling.negatives import SharedNegatives
from tests.graphs import VILLAGE, numbered, random_facts


@pytest.mark.parametrize("method", ["metis", "stream"])
def test_two_cliques_with_a_bridge_are_cut_at_the_bridge(method, tmp_path):
    cliques = [(a, 0, b) for a in range(40) for b in range(40) if a != b and a % 2 == b % 2]
    report = dglkepa.partition(
        numbered(40, 1, [*cliques, (0, 0, 1)]), 2, tmp_path, method=method
    ).to_dict()
    assert (report["cut_edges"], report["entity_balance"]) == (1, 1)
    assert sorted(part["triples"] for part in report["parts"]) == [380, 381]


def test_the_report_counts_what_the_folder_holds(cli, tmp_path):
    report = cli("partition", VILLAGE, "--parts", 3, "--out", tmp_path / "parts", "--json").json
    partition, facts = Partition(tmp_path / "parts"), read_facts(VILLAGE)
    part_of = np.empty(len(facts.entities), int)
    part_of[partition.entity_of_row()] = np.repeat(
        range(3), [p["entities"] for p in report["parts"]]
    )
    heads, tails = part_of[facts.train[:, ::2]].T
    assert [part["triples"] for part in report["parts"]] == np.bincount(tails).tolist()
    assert report["cut_share"] == np.mean(heads != tails) < 0.3  # at random, 0.67
    assert np.array_equal(partition.facts().test, facts.test)
    assert cli("partition", VILLAGE, "--out", tmp_path / "parts").code == 2
    assert dglkepa.fit(tmp_path / "parts", dim=4, epochs=1).facts.entities == facts.entities


@pytest.mark.parametrize(("parts", "message"), [(0, "from 1 to"), (7, "from 1 to 6"), (3, "fewer")])
def test_too_many_parts_leave_nothing_behind(parts, message, tmp_path):
    with pytest.raises(InputError, match=message):
        dglkepa.partition(
            numbered(6, 1, [(n, 0, 0) for n in range(1, 6)]), parts, tmp_path / "parts"
        )
    assert not list(tmp_path.iterdir())


def test_streaming_finds_communities_and_keeps_the_balance(tmp_path):
    facts = numbered(8000, 100, communities(80_000, size=200))
    report = dglkepa.partition(facts, 4, tmp_path, method="stream").to_dict()
    assert report["cut_share"] < 0.2  # at random 0.75, and at best 0.075
    assert max(report["entity_balance"], report["triple_balance"]) < 1.1


def test_an_error_of_dgls_own_is_not_hidden(monkeypatch, tmp_path):
    def fail(*_, **__):
        raise dglkepa.dgl.DGLError("METIS is unwell")

    monkeypatch.setattr(dglkepa.dgl, "metis_partition_assignment", fail)
    with pytest.raises(dglkepa.dgl.DGLError, match="METIS is unwell"):
        dglkepa.partition(VILLAGE, 2, tmp_path)


def test_a_region_has_a_hosts_own_triples_and_few_other_entities(monkeypatch, tmp_path):
    monkeypatch.setattr(region, "_FEWEST_STRANGERS", 5)
    facts = read_facts(VILLAGE)
    dglkepa.partition(facts, 4, tmp_path)
    starts = Partition(tmp_path).row_starts
    job = SimpleNamespace(partition=tmp_path, row_starts=starts, workers=1, hosts=range(4), host=2)
    layout = region.Layout(job)
    found, own = region.Region.of(facts, layout), layout.host_entities(2)
    entity_of_row = np.concatenate([layout.host_entities(host) for host in range(4)])
    assert np.array_equal(entity_of_row[found.rows], found.entities)
    assert np.array_equal(found.entities[found.is_own], own)
    local = found.facts.train
    touching = facts.train[np.isin(facts.train[:, ::2], own).any(1)]
    assert np.array_equal(found.entities[local[:, ::2]], touching[:, ::2])
    assert len(found.entities) < 0.6 * len(facts.entities)


def test_a_hosts_file_as_editors_save_it(tmp_path):
    (tmp_path / "hosts").write_bytes(b"\xef\xbb\xbf# ours\r\n10.0.0.1\r\n\r\n 10.0.0.2\t4000 # two")
    assert read_hosts(tmp_path / "hosts") == [Host("10.0.0.1", 30050), Host("10.0.0.2", 4000)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("10.0.0.1 1000\n10.0.0.1 2000", "line 2: two partitions on one address"),
        ("localhost\n127.0.0.1 2000", "two partitions on one address"),
        ("127.0.0.1\n127.0.0.2", "loopback"),
        ("0.0.0.0", "not the address of one host"),
        ("10.0.0.1:4000", "line 1: write an address"),
        ("10.0.0.1 70000", "line 1: write an address"),
        ("# none", "no host"),
        ("127.0.0.1", "has 2 parts"),
    ],
)
def test_a_bad_hosts_file_is_refused(text, message, cli, two_parts, tmp_path):
    (tmp_path / "hosts").write_text(text)
    outcome = cli("train", two_parts, "--hosts", tmp_path / "hosts", "--out", tmp_path / "run")
    assert (outcome.code, message in outcome.err) == (2, True), outcome.err


def test_a_machine_must_be_exactly_one_of_the_hosts(monkeypatch):
    monkeypatch.setattr(hosts, "interfaces", lambda: {"10.0.0.2": "a", "10.0.0.3": "b"})
    first, second, third = (Host(f"10.0.0.{n}", 1) for n in (1, 2, 3))
    assert own_place([first, second]) == 1
    with pytest.raises(InputError, match="Two partitions on one machine"):
        own_place([second, third])
    with pytest.raises(InputError, match="No listed host"):
        own_place([first])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"workers": 0}, "from 1 to 256"),
        ({"workers": 2, "timeout": 1}, "from 10 seconds to a day"),
    ],
)
def test_what_workers_cannot_do_is_refused(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        dglkepa.fit(random_facts(0), out=tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_the_softmax_is_told_how_much_likelier_local_negatives_are():
    random, (counts, said) = np.random.default_rng(0), np.zeros((2, 30))
    sampler = SharedNegatives(random_facts(0), 10, 0.3, local=np.arange(12))
    for _ in range(4000):
        ids, _, log_excess = sampler.draw(None, random)
        counts[ids] += 1
        said[ids] = log_excess
    np.testing.assert_allclose(counts / counts.mean(), np.exp(said), rtol=0.2)
    assert counts[:12].sum() > 1.5 * counts[12:].sum()
