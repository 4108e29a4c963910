#include <map>
#include <vector>

#include "engine/bloblang/json.h"
#include "engine/bloblang/timestamp.h"
#include "engine/common/limits.h"
#include "engine/common/text.h"
#include "engine/pipeline/builder.h"
#include "engine/pipeline/holding.h"
#include "engine/pipeline/runtime.h"

namespace weir::pipeline {
namespace {

struct TimedParcel final : Parcel {
  void Clear() override {
    Parcel::Clear();
    times.clear();
  }

  // One for each message, unless they go by their arrival.
  std::vector<absl::Time> times;
};

class SystemWindow final : public SerialStage {
 public:
  SystemWindow(const Settings& settings, Stage* next) : next_(next) {
    Fields fields = settings.fields();
    fields.Required("size");
    size_ = fields.Duration("size", "1s");
    const absl::Duration slide = fields.Duration("slide");
    step_ = slide > absl::ZeroDuration() ? slide : size_;
    const absl::Duration offset = fields.Duration("offset");
    origin_ = absl::FromUnixSeconds(-bloblang::kSecondsBeforeEpoch) + offset;
    lateness_ = fields.Duration("allowed_lateness");
    if (const YamlNode* const mapping = fields.Find("timestamp_mapping"))
      time_ = settings.builder.MappingOf(*mapping);
    if (size_ <= absl::ZeroDuration()) {
      fields.Refuse("size", "it must be above zero");
    } else if (slide >= size_ || slide < absl::ZeroDuration() || size_ > step_ * kMaxOverlap) {
      fields.Refuse("slide", "it must be less than size, and at least a 10,000th of it");
    } else if (offset >= step_) {
      fields.Refuse("offset", "it must be less than size, and than slide");
    } else if (lateness_ >= size_ || lateness_ < absl::ZeroDuration()) {
      fields.Refuse("allowed_lateness", "it must be less than size, and not negative");
    }
  }

  std::unique_ptr<Parcel> NewParcel() const override { return std::make_unique<TimedParcel>(); }

  void Write(Batch batch, Work& work) override {
    auto& parcel = work.ParcelFor<TimedParcel>(*this);
    if (!time_) return parcel.batches.Add(batch);
    bloblang::Context& context = work.ContextFor(batch);
    for (size_t at = 0; at < batch.size(); ++at) {
      work.Tidy();
      const Datum time = bloblang::ToTimestamp(context, time_->Evaluate(context, at));
      if (time.failed()) {
        work.Reject(batch[at], Reason::kTime, Concat("timestamp_mapping: ", time.text()));
      } else {
        parcel.batches.Add(batch[at]);
        parcel.times.push_back(bloblang::ToTime(time.time()));
      }
    }
  }

  absl::Status Commit(Parcel& parcel, Work& work) override {
    const absl::Time now = work.runtime.Now();
    const std::vector<absl::Time>& times = static_cast<TimedParcel&>(parcel).times;
    const Batch messages = parcel.batches.all();
    for (size_t at = 0; at < messages.size(); ++at) {
      if (Place(messages[at], time_ ? times[at] : std::max(now, closed_ + absl::Nanoseconds(1))))
        continue;
      work.Reject(messages[at], Reason::kLate,
                  "its window had closed by the clock; the aggregate processor goes by the events' "
                  "own times");
    }
    for (Holding* const window : touched_) window->Secure(work);
    touched_.clear();
    Tick(now, work);
    return absl::OkStatus();
  }

  absl::Status Start(Runtime& runtime) override {
    closed_ = runtime.Now() - lateness_ - absl::Nanoseconds(1);
    return absl::OkStatus();
  }

  void Tick(absl::Time now, Work& work) override {
    while (!open_.empty() && open_.begin()->first + lateness_ <= now) ReleaseFirst(work);
    if (!open_.empty()) work.runtime.WakeAt(open_.begin()->first + lateness_);
  }

  void Flush(Work& work) override {
    while (!open_.empty()) ReleaseFirst(work);
  }

 private:
  // False if all of its windows have closed.
  bool Place(const Message& message, absl::Time time) {
    bool placed = false;
    for (absl::Time end = origin_ + absl::Ceil(time - origin_, step_); end - size_ < time;
         end += step_) {
      if (end <= closed_) continue;
      Holding& window = open_[end];
      if (window.is_secure()) touched_.push_back(&window);
      window.Add(message);
      placed = true;
    }
    return placed;
  }

  void ReleaseFirst(Work& work) {
    auto window = open_.extract(open_.begin());
    closed_ = window.key();
    const bloblang::Timestamp end = bloblang::InZone(closed_, absl::UTCTimeZone());
    bloblang::Context context(work.arena(), {});
    const Datum label = Datum::String(bloblang::ToText(context, Datum::Time(&end)));
    for (Message& message : window.mapped().messages())
      work.SetMetadata(message, "window_end_timestamp", label);
    window.mapped().Release(*next_, work);
  }

  Stage* const next_;
  std::optional<bloblang::Mapping> time_;
  absl::Duration size_;
  absl::Duration step_;
  absl::Duration lateness_;
  absl::Time origin_;
  // By their ends.
  std::map<absl::Time, Holding> open_;
  std::vector<Holding*> touched_;
  // No window that ends at or before it takes a message.
  absl::Time closed_;
};

}  // namespace

Stage* AddSystemWindow(const Settings& settings, Stage* next) {
  return settings.builder.Add<SystemWindow>(settings, next);
}

}  // namespace weir::pipeline
