#include <errbound/number/session.hpp>

#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <cstdlib>
#include <new>

#include <errbound/error.hpp>
#include <errbound/number/plain_watch.hpp>
#include <errbound/number/sum.hpp>

#include "number/host.hpp"
#include "number/meter.hpp"
#include "number/names.hpp"
#include "number/setting.hpp"

namespace errbound::detail {
namespace {

using Shared = std::shared_ptr<Analysis>;

// These change only under the lock of Analyses.
std::atomic<std::size_t> running_count{0};
std::atomic<Owner> latest_id{0};
std::atomic<Owner> open_id{0};

/// A guest shares the analyses that it works in, since they may end at any time.
struct Guest {
  std::optional<Shared> home;  ///< Empty until the thread has looked at its mark.
  Shared adopter;
  Shared visited;
};
thread_local Guest guest;
thread_local bool last_was_open = false;
thread_local std::fexcept_t flag_before_watch{};

// C++ gives a new thread no way to tell who started it. But Linux hands on the timer slack, by
// which a sleep may overrun. So a few microseconds more of it mark the threads that a kernel
// starts. Where that fails, they count as a pool's.
#ifdef __linux__
int mark_of_thread() { return prctl(PR_GET_TIMERSLACK); }
void mark_thread(int mark) {
  if (mark > 0) prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(mark));
}
#else
int mark_of_thread() { return 0; }
void mark_thread(int) {}
#endif

Shared analysis_with(Owner id) {
  return find_analysis([id](const Analysis& analysis) { return analysis.id == id; });
}

/// Never freed, and untouched until a run is sampled. Stale marks name no later entry.
std::atomic<std::uint64_t>* new_marks() {
  void* zeros = std::calloc(Analysis::mark_count, sizeof(std::uint64_t));
  if (zeros == nullptr) throw std::bad_alloc();
  return static_cast<std::atomic<std::uint64_t>*>(zeros);
}

Analysis& outside_analysis() {
  static Analysis* const immortal = [] {  // Static destructors may still compute.
    auto* made = new Analysis(setting_of({}, {}));
    made->marks = new_marks();
    return made;
  }();
  return *immortal;
}

/// Needs the lock.
void begin_run(Analysis& analysis) {
  analysis.earlier.clear();
  for (const Shared& other : analyses().all) {
    if (other.get() != &analysis) analysis.earlier.push_back(other->id);
  }
  if ((latest_id += 4) == 0) latest_id += 4;
  analysis.id = latest_id.load();
  if (analysis.is_open) open_id = latest_id.load();
  this_place = {&analysis, latest_id};
  restart_names();
  analysis.serials = 0;
  analysis.route.begin_again();
}

/// The open one may be waiting for this very thread, and nothing tells whether it is.
void open_analysis(Analysis& analysis, std::unique_lock<std::mutex>& lock) {
  begin_run(analysis);  // While it waits, the values of its last run belong to no one.
  const bool is_inside = guest.home && *guest.home && (*guest.home)->id == open_id;
  const std::chrono::seconds patience(is_inside ? 0 : 60);
  if (!analyses().one_ended.wait_for(lock, patience, [] { return open_id == 0; })) {
    throw Error(
        "the kernel uses threads that it did not start, and so does that of another analysis, "
        "which has not ended; run the two one after the other");
  }
  analysis.is_open = true;
}

void look_for_rounding(Analysis& analysis) {
  if (std::fetestexcept(FE_INEXACT) != 0) analysis.plain_arithmetic = true;
}

/// Inline operations meet no Owner, so a guest may be working for any other run in balls.
template <std::invocable<Analysis&> Charge>
void charge_other_balls(const Charge& charge) {
  const bool is_alone = running_count == (this_place.analysis == &outside_analysis() ? 0 : 1);
  if ((this_place.owner & by_guest) == 0 || is_alone) return;
  const std::lock_guard lock(analyses().mutex);
  for (const Shared& other : analyses().all) {
    if (other.get() != this_place.analysis && other->is_in_balls()) charge(*other);
  }
}

}  // namespace

Analyses& analyses() {
  static auto* const immortal = new Analyses;
  return *immortal;
}

Place place_of_guest() {
  if (running_count != 0) {
    Guest& own = guest;
    if (!own.home) {
      const std::lock_guard lock(analyses().mutex);
      own.home = find_analysis(
          [mark = mark_of_thread()](const Analysis& one) { return one.inherited_mark == mark; });
    }
    own.visited = nullptr;
    if (const Owner id = *own.home ? (*own.home)->id.load() : 0; id != 0) {
      return {own.home->get(), id | by_guest};
    }
    if (open_id != (own.adopter ? own.adopter->id.load() : 0)) {
      const std::lock_guard lock(analyses().mutex);
      own.adopter = analysis_with(open_id);
    }
    if (const Owner id = own.adopter ? own.adopter->id.load() : 0; id != 0) {
      return {own.adopter.get(), id | by_guest};
    }
  }
  return {&outside_analysis(), latest_id | by_outsider | by_guest};
}

Analysis* running_analysis() {
  Analysis& analysis = running();
  return &analysis == &outside_analysis() ? nullptr : &analysis;
}

Owner current_owner() {
  return this_place.analysis != nullptr ? this_place.owner : place_of_guest().owner;
}

void meet_foreign(Owner owner) {
  Analysis& analysis = *this_place.analysis;
  const bool is_guest = (this_place.owner & by_guest) != 0;
  if (running_count <= (is_guest || (owner & by_guest) != 0 ? 0 : 1)) return;
  if ((owner & this_place.owner & by_outsider) != 0 || (is_guest && guest.visited)) return;
  const Owner id = owner & ~by_guest;
  const std::lock_guard lock(analyses().mutex);
  const Shared other = analysis_with(id);
  if (other) other->spoil();
  if (other && is_guest) {
    // What is left of this operation can now harm no run that counts.
    guest.visited = other;
    this_place = {other.get(), id | by_guest};
    // Its home may have been charged with the other's work, and it is a pool's thread after all.
    if (guest.home && guest.home->get() == &analysis) {
      analysis.spoil();
      guest.adopter = std::exchange(*guest.home, nullptr);
    }
  } else if ((owner & by_guest) != 0 && &analysis != &outside_analysis()) {
    const bool is_later = id - analysis.id <= (latest_id | by_outsider) - analysis.id;
    if (is_later || std::count(analysis.earlier.begin(), analysis.earlier.end(), id) != 0) {
      analysis.spoil();
    }
  }
}

Session::Session(const Arithmetic& arithmetic, Formats declared) : mark_(mark_of_thread()) {
  if (this_place.analysis != nullptr) {
    throw Error("a kernel cannot start an analysis inside its own, except in another thread");
  }
  place_of_guest();  // Finds this thread's home, while it still has its own mark.
  const auto analysis = std::make_shared<Analysis>(setting_of(arithmetic, declared));
  Analyses& running = analyses();
  const std::lock_guard lock(running.mutex);
  if (running.spare_marks.empty()) running.spare_marks.push_back(new_marks());
  analysis->marks = running.spare_marks.back();
  running.spare_marks.pop_back();
  int mark = std::clamp(mark_, 0, 1 << 30) + 1 + static_cast<int>(latest_id / 4 % 8192);
  while (find_analysis([mark](const Analysis& other) { return other.inherited_mark == mark; }))
    ++mark;
  analysis->inherited_mark = mark;
  running.all.push_back(analysis);
  ++running_count;
  begin_run(*analysis);
  if (mark_ > 0) mark_thread(mark);
}

Session::~Session() {
  end_metered_pass();
  mark_thread(mark_);
  Analysis& analysis = *std::exchange(this_place, {}).analysis;
  last_was_open = analysis.is_open;
  Analyses& running = analyses();
  const std::lock_guard lock(running.mutex);
  if (analysis.is_open) open_id = 0;
  analysis.id = 0;
  running.spare_marks.push_back(analysis.marks);
  --running_count;
  std::erase_if(running.all, [](const Shared& one) { return one->id == 0; });
  running.one_ended.notify_all();
}

Findings Session::finish() {
  const Analysis& analysis = running();
  if (analysis.is_spoiled) {
    throw Error(
        "the kernel shares values or threads with another running analysis; run the two one "
        "after the other");
  }
  const std::lock_guard lock(analyses().mutex);
  if (analysis.refusal) throw Error(*analysis.refusal);
  return {analysis.undecided_branch,
          analysis.order_used,
          analysis.longest_unordered_sum,
          analysis.plain_arithmetic,
          analysis.compensations >= least_compensations,
          analysis.assumptions};
}

void note_assumption(const std::string& words) {
  Analysis* const analysis = running_analysis();
  if (analysis == nullptr) return;
  const std::lock_guard lock(analyses().mutex);
  std::vector<std::string>& all = analysis->assumptions;
  if (std::find(all.begin(), all.end(), words) == all.end()) all.push_back(words);
}

bool Session::begins_again() {
  // One repeat is enough, unless threads that another kernel started work for this one.
  constexpr int most_repeats = 8;
  Analysis& analysis = running();
  if (!analysis.is_spoiled || analysis.repeats++ == most_repeats) return false;
  discard_metered_pass();
  if (analysis.before_repeat) analysis.before_repeat();
  std::unique_lock lock(analyses().mutex);
  if (!analysis.is_open) open_analysis(analysis, lock);
  analysis.is_spoiled = false;
  // What earlier paths found still counts.
  if (analysis.route.plan().patience == 0) {
    analysis.undecided_branch = analysis.order_used = analysis.plain_arithmetic = false;
    analysis.longest_unordered_sum = 0;
  }
  analysis.refusal.reset();
  begin_run(analysis);
  return true;
}

void Session::expect_same_threads() {
  if (!last_was_open) return;
  std::unique_lock lock(analyses().mutex);
  open_analysis(running(), lock);
  begin_run(running());
}

PlainWatch::PlainWatch(InEachThread in_each_thread) : in_each_thread_(in_each_thread) {
  // No rounding goes unseen then, and OpenMP's own would stop the program.
  if ((trapped_exceptions() & FE_INEXACT) != 0) {
    in_each_thread_ = [](InThread here, Analysis& analysis) { here(analysis); };
  }
  running().has_plain_value = false;
  running().is_watching = true;
  const InThread begin = [](Analysis& analysis) {
    std::fegetexceptflag(&flag_before_watch, FE_INEXACT);
    std::feclearexcept(FE_INEXACT);
    if (last_ball_name <= name_counts) last_ball_name = new_block_of_names();
    if (this_place.analysis != nullptr || (guest.home && guest.home->get() == &analysis)) return;
    const std::lock_guard lock(analyses().mutex);
    guest.home = analysis_with(analysis.id);
  };
  in_each_thread_(begin, running());
}

PlainWatch::~PlainWatch() {
  const InThread end = [](Analysis& analysis) {
    // One thread may have computed the value that another one used.
    if (analysis.has_plain_value) look_for_rounding(analysis);
    std::fesetexceptflag(&flag_before_watch, FE_INEXACT);
  };
  in_each_thread_(end, running());
  running().is_watching = false;
}

Owner note_plain_value(double, bool in_balls) {
  const Visit visit;
  const auto charge = [](Analysis& analysis) {
    if (!analysis.is_watching || analysis.plain_arithmetic) return;
    if (!analysis.has_plain_value) analysis.has_plain_value = true;
    look_for_rounding(analysis);
  };
  charge(running());
  if (in_balls) charge_other_balls(charge);
  return (this_place.owner & by_guest) != 0 ? this_place.owner : 0;
}

void refuse(const std::string& message) {
  Analysis* analysis = running_analysis();
  if (analysis == nullptr) throw Error(message);
  const std::lock_guard lock(analyses().mutex);
  if (!analysis->refusal) analysis->refusal = message;
}

void begin_path(const Plan& plan) {
  restart_names();
  running().route.begin(plan);
}

void note_unordered_sum(std::uint64_t terms) {
  Analysis& analysis = running();
  raise_to(analysis.longest_unordered_sum, terms);
  // Balls may now close sums of this length themselves. As trees, they have no rule for them.
  const auto inline_terms = static_cast<std::uint32_t>(std::min<std::uint64_t>(terms, 63));
  const std::uint32_t known =
      analysis.balls.load()->longest_inline_sum.load(std::memory_order_relaxed);
  if (known != 0 && inline_terms > known && !analysis.setting.declared.sums_as_trees) {
    analysis.balls.load()->longest_inline_sum = inline_terms;
  }
}

std::uint64_t declared_depth(Order order, std::uint64_t terms, bool with_start) {
  try {
    return depth_of(order, terms, with_start);
  } catch (const Error& error) {
    const Visit visit;
    refuse(error.what());
    return ~std::uint64_t{0};
  }
}

Order use_declared_order(bool in_balls) {
  const Visit visit;
  Analysis& analysis = running();
  if (!analysis.order_used.load(std::memory_order_relaxed)) analysis.order_used = true;
  // A thread that is not in a kernel's team may have taken the wrong order without meeting a value.
  if (in_balls && (&analysis == &outside_analysis() || analysis.is_open)) {
    charge_other_balls([&analysis](Analysis& other) {
      if (other.setting.order != analysis.setting.order) other.spoil();
    });
  }
  return analysis.setting.order;
}

}  // namespace errbound::detail
