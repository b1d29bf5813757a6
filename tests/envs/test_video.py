import gymnasium as gym
import imageio_ffmpeg
import pytest

import bandit_gym  # noqa: F401


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_record_video(tmp_path):
    env = gym.make("KArmedBandit-v0", render_mode="rgb_array", max_episode_steps=7)
    with gym.wrappers.RecordVideo(env, str(tmp_path / "videos")) as env:
        env.reset(seed=0)
        for step in range(7):
            env.step(step % 5)
    (video,) = (tmp_path / "videos").glob("*.mp4")
    assert imageio_ffmpeg.count_frames_and_secs(video) == (8, 1.0)


def test_human_rendering(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    with pytest.warns(UserWarning, match="HumanRendering"):
        env = gym.make("KArmedBandit-v0", render_mode="human")
    with env:
        env.reset(seed=0)
        env.step(0)
        assert env.window.get_width() == 640
