from auricle import Utterance, read_corpus


def test_a_real_folder(shared):
    corpus = read_corpus(shared / "speech/speechocean762/dev")
    assert (len(corpus), len({u.speaker for u in corpus}), corpus.problems) == (500, 25, ())
    assert (corpus[0].speaker, corpus[0].role, corpus[0].columns["age"]) == ("0003", "child", "6")
    assert all(u.label and u.audio.is_file() for u in corpus)


def test_segments_with_paths_from_the_recipes_root(tmp_path, write):
    audio = write("audio/my talk.wav", "")
    write("data/train/wav.scp", "\ufeffr\taudio/my talk.wav \r\n")
    write("data/train/segments", "a r 0.5 2\nb r 2 3\n\nc r 3 -1\n")
    write("data/train/text", "a the boy\nb\n")
    write("data/train/spk2utt", "s a b c\n")
    write("data/train/spk2role", "s Participant\n")
    corpus = read_corpus(tmp_path)
    assert corpus.problems == ()
    assert list(corpus) == [
        Utterance("a", audio, 0.5, 2, "s", "participant", "the boy"),
        Utterance("b", audio, 2, 3, "s", "participant", ""),
        Utterance("c", audio, 3, None, "s", "participant", None),
    ]


def test_a_pipe_is_named_and_never_run(tmp_path, write):
    write("wav.scp", f"a a.wav\nb touch {tmp_path}/ran |\n")
    write("text", "a yes\nb no\n")
    corpus = read_corpus(tmp_path)
    (problem,) = corpus.problems
    assert "wav.scp:2: error: b is a shell pipe" in str(problem)
    assert (corpus[1].audio, corpus[1].text) == (None, "no")
    assert not (tmp_path / "ran").exists()


def test_files_that_disagree(tmp_path, write):
    write("wav.scp", "r r.wav\nunused u.wav\n")
    write("segments", "a r 0 1\nb lost 0 1\nc r 1\nd r 2 1\n")
    write("text", "a yes\na again\ne extra\n")
    write("utt2spk", "a s\nb s\nc s\ne s\nf s\n")
    problems = {
        (p.origin.file.name, p.origin.line, p.is_error) for p in read_corpus(tmp_path).problems
    }
    assert problems == {
        ("wav.scp", 2, False),
        ("segments", 2, True),
        ("segments", 3, True),
        ("segments", 4, True),
        ("segments", 4, False),
        ("text", 2, True),
        ("text", 3, True),
        ("utt2spk", 5, False),
    }


def test_text_alone_serves_for_scoring(tmp_path, write):
    path = write("hyp/text", "a the boy\n")
    for source in (path, path.parent):
        assert list(read_corpus(source)) == [Utterance("a", text="the boy")]


def test_a_file_that_a_failed_export_left_empty_is_named(tmp_path, write):
    write("text", "a yes\n")
    empty = write("utt2spk", "")
    assert [(p.origin.file, p.message) for p in read_corpus(tmp_path).problems] == [
        (empty, "is empty")
    ]
