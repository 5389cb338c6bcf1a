"""`python -m longplay.ops.manual` brings the manual's generated parts up to date."""

from longplay.ops.manual.generate import current_files

if __name__ == "__main__":
    for path, text in current_files().items():
        path.write_text(text, encoding="utf-8", newline="\n")
