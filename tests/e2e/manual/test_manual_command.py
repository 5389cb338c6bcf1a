from support.manual import PAGES


def test_a_pipe_gets_the_list_or_the_page_as_it_is_written(cli):
    assert "- `metrics`: Metrics\n" in cli("manual").stdout
    assert cli("manual", "metrics").stdout == PAGES["docs/reference/metrics.md"]


def test_a_terminal_gets_the_page_rendered_with_its_links_and_no_word_cut_short(cli):
    cli.env |= {"TTY_COMPATIBLE": "1", "COLUMNS": "60"}

    shown = cli("manual", "metrics").stdout

    assert "watch.md#access" in shown
    assert "follower_up" in shown
    assert [markup for markup in ("|---|", "<!--", "…") if markup in shown] == []
