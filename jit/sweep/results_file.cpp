#include "jit/sweep/results_file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "ptx/support/fail.hpp"
#include "ptx/support/strings.hpp"

namespace ptxlab::jit {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const std::string& path, int error) {
  fail(ErrorKind::usage, "cannot write {}: {}", path, std::generic_category().message(error));
}

std::optional<SweepResults> try_to_read(const std::string& path) {
  try {
    return read_sweep(path);
  } catch (const Error&) {
    return {};
  }
}

/// Whether two fingerprints differ only in the version of the timing model, which ends them.
bool has_other_model(const SweepResults& old, const SweepResults& results) {
  const auto rest = [](std::string_view text) { return text.substr(0, text.find("-model")); };
  return rest(old.fingerprint) == rest(results.fingerprint);
}

}  // namespace

ResultsFile::ResultsFile(std::string path, SweepResults& results) : path_(std::move(path)) {
  claim_output(path_);
  allow_update(path_);
  if (std::error_code error; fs::exists(path_, error)) {
    if (!fs::is_regular_file(path_, error))
      fail(ErrorKind::usage, "results need a plain file, which {} is not", path_);
    open_and_lock();
    std::optional<SweepResults> old = try_to_read(path_);
    if (old && old->fingerprint == results.fingerprint) {
      results.trials.insert(results.trials.end(), old->trials.begin(), old->trials.end());
      results.warnings.insert(old->warnings.begin(), old->warnings.end());
      if (!old->verified_against.empty()) results.verified_against = old->verified_against;
      note_ = fmt::format("resuming: {} has {}", path_, count_of(old->trials.size(), "result"));
    } else if (old ? !old->trials.empty() : fs::file_size(path_, error) != 0) {
      std::string aside = path_ + ".old";
      for (int n = 2; fs::exists(aside, error); ++n) aside = fmt::format("{}.old{}", path_, n);
      if (rename(path_.c_str(), aside.c_str()) != 0) fail_to_write(aside, errno);
      has_moved_aside_ = true;
      if (old && has_other_model(*old, results)) {
        std::ranges::copy_if(old->trials, std::back_inserter(results.trials),
                             [](const Trial& trial) { return trial.outcome != Outcome::correct; });
        note_ = fmt::format(
            "resuming: {} has {}, but from another version of the timing model, so the correct "
            "variants are modelled again; the old times are in {}",
            path_, count_of(old->trials.size(), "result"), aside);
      } else {
        note_ = fmt::format("starting afresh: {} {}, and is now {}", path_,
                            old ? "was written for a different source, launch or parameter space"
                                : "holds no sweep",
                            aside);
      }
    }
  }
  rewrite(results);
}

SweepResults merge_into(const std::vector<std::string>& parts, const std::string& path,
                        const std::function<void(const std::string&)>& note) {
  if (path.empty()) return merge_sweeps(parts);
  allow_update(path);
  SweepResults merged = merge_sweeps(parts);
  ResultsFile file(path, merged);
  if (file.has_moved_aside()) note(file.note());
  put_in_order(merged);
  file.rewrite(merged);
  return merged;
}

void ResultsFile::open_and_lock() {
  file_.emplace(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  if (file_->number() < 0) fail_to_write(path_, errno);
  if (flock(file_->number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    fail(ErrorKind::usage, "another sweep is writing {}; each shard needs a file of its own",
         path_);
  }
}

void ResultsFile::rewrite(const SweepResults& results) {
  const std::string text = to_json(results);
  write_file(path_, {text});
  open_and_lock();
  end_ = text.size() - results_ending.size();
}

void ResultsFile::append(const SweepResults& results) {
  // The heading is complete only once the first variant has been verified.
  if (results.trials.size() == 1) return rewrite(results);
  const std::string line = ",\n" + trial_json(results.trials.back(), results);
  const std::string text = line + std::string(results_ending);
  errno = ENOSPC;  // A short write sets none.
  if (pwrite(file_->number(), text.data(), text.size(), end_) != std::ssize(text)) {
    const int error = errno;
    std::ignore = pwrite(file_->number(), results_ending.data(), results_ending.size(), end_);
    std::ignore = ftruncate(file_->number(), end_ + results_ending.size());
    fail_to_write(path_, error);
  }
  end_ += line.size();
}

}  // namespace ptxlab::jit
