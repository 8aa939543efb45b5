"""As Hydra's users lay a project out: its configs are found from the script, and its logs lie beside it."""

from pathlib import Path

import hydra

ROOT = Path(__file__).resolve().parents[1]


@hydra.main(version_base="1.3", config_path="../configs", config_name="train")
def main(config):
    checkpoint = ROOT / "logs/checkpoints/last.ckpt"
    checkpoint.parent.mkdir(parents=True)
    checkpoint.write_text(f"{config.model.lr} {config.model.warmup_lr} {config.data.batch} {config.epochs}")
    checkpoint.chmod(0o640)
    (ROOT / "logs/best.ckpt").symlink_to(checkpoint)
    with (ROOT / "notes.txt").open("a") as notes:
        notes.write("trained\n")


if __name__ == "__main__":
    main()
